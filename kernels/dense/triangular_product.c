// An upper triangular matrix times a full one, in place, with matrices held in structs.
#include "../harness.h"

struct matrix {
    int rows, columns;
    real *values;
};

#define AT(m, i, j) ((m)->values[(i) * (m)->columns + (j)])

static struct matrix random_matrix(int rows, int columns)
{
    struct matrix m = {rows, columns, ALLOCATE(real, rows * columns)};
    for (int i = 0; i < rows * columns; i++)
        m.values[i] = random_real();
    return m;
}

void multiply_by_upper(const struct matrix *u, struct matrix *b)
{
    for (int i = 0; i < b->rows; i++)
        for (int j = 0; j < b->columns; j++) {
            real sum = 0;
            for (int k = i; k < u->columns; k++)
                sum += AT(u, i, k) * AT(b, k, j);
            AT(b, i, j) = sum;
        }
}

static double row_sum(const struct matrix *m, int i)
{
    double sum = 0;
    for (int j = 0; j < m->columns; j++)
        sum += AT(m, i, j);
    return sum;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 435, 10000);
    struct matrix u = random_matrix(n, n), b = random_matrix(n, n + 10);
    double *sums = ALLOCATE(double, n);
    for (int i = 0; i < n; i++)
        sums[i] = row_sum(&b, i);

    multiply_by_upper(&u, &b);

    for (int i = 0; i < n; i++) {
        double expected = 0;
        for (int k = i; k < n; k++)
            expected += AT(&u, i, k) * sums[k];
        check_close(row_sum(&b, i), expected, 8 * sqrt(n) * REAL_EPSILON * expected, "(UB)1 equals U(B1)");
    }
    print_checksum(checksum(0, b.values, b.rows * b.columns * sizeof(real)));
    free(u.values);
    free(b.values);
    free(sums);
    return 0;
}
