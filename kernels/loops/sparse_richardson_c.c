// The C twin of sparse_richardson.
// Sizes: small 1500, large 200000.
#include "../harness.h"

typedef struct {
    int rows, *starts, *columns;
    real *values;
} SparseMatrix;

void multiply(const SparseMatrix *a, const real *x, real *y)
{
#pragma omp parallel for
    for (int row = 0; row < a->rows; row++) {
        real sum = 0;
        for (int at = a->starts[row]; at < a->starts[row + 1]; at++)
            sum += a->values[at] * x[a->columns[at]];
        y[row] = sum;
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 1500, 10000000), steps = n > 20000 ? 200 : 800;
    real *solution = ALLOCATE(real, n), *b = ALLOCATE(real, n), *x = ALLOCATE(real, n), *product = ALLOCATE(real, n);
    for (int i = 0; i < n; i++)
        solution[i] = 1 + random_real();
    SparseMatrix a = {n, ALLOCATE(int, n + 1), ALLOCATE(int, 24 * n), ALLOCATE(real, 24 * n)};
    for (int row = 0, at = 0; row < n; row++) {
        a.columns[at] = row;
        a.values[at++] = 1;
        b[row] = solution[row];
        for (int left = 6 + random_below(18); left > 0; left--, at++) {
            a.columns[at] = (row + 1 + random_below(400)) % n;
            a.values[at] = -random_real() / 32;
            b[row] += a.values[at] * solution[a.columns[at]];
        }
        a.starts[row + 1] = at;
    }

    for (int step = 0; step < steps; step++) {
        multiply(&a, x, product);
        for (int i = 0; i < n; i++)
            x[i] += b[i] - product[i];
    }

    double error = 2 * pow(23.0 / 32, steps) + 128 * REAL_EPSILON;
    for (int i = 0; i < n; i++)
        check_close(x[i], solution[i], error, "the known solution is found");
    print_checksum(checksum(0, x, n * sizeof *x));
    free(a.starts);
    free(a.columns);
    free(a.values);
    free(solution);
    free(b);
    free(x);
    free(product);
    return 0;
}
