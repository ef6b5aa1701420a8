// The inverse of a lower triangular matrix, built one column at a time.
#include "../harness.h"

static void invert(int n, const real *l, real *inverse)
{
    for (int j = 0; j < n; j++) {
        inverse[j * n + j] = 1 / l[j * n + j];
        for (int i = j + 1; i < n; i++) {
            real entry = 0;
            for (int k = j; k < i; k++)
                entry -= l[i * n + k] * inverse[k * n + j];
            inverse[i * n + j] = entry / l[i * n + i];
        }
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 470, 5000);
    real *l = ALLOCATE(real, n * n), *inverse = ALLOCATE(real, n * n);
    double *row_sum = ALLOCATE(double, n);
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            row_sum[i] += l[i * n + j] = i == j ? n : random_real();

    invert(n, l, inverse);

    uint64_t sum = 0;
    for (int i = 0; i < n; i++) {
        double one = 0;
        for (int j = 0; j <= i; j++)
            one += inverse[i * n + j] * row_sum[j];
        check_close(one, 1, (8 + n) * REAL_EPSILON, "the inverse takes the row sums back to ones");
        sum = checksum(sum, inverse + i * n, (i + 1) * sizeof *inverse);
    }
    print_checksum(sum);
    free(l);
    free(inverse);
    free(row_sum);
    return 0;
}
