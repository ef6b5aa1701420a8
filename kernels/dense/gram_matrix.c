// The symmetric matrix of inner products between the rows of a matrix.
#include "../harness.h"

void gram_matrix(int rows, int length, const real *restrict a, real *restrict g)
{
    for (int i = 0; i < rows; i++)
        for (int j = 0; j <= i; j++) {
            real product = 0;
            for (int k = 0; k < length; k++)
                product += a[i * length + k] * a[j * length + k];
            g[i * rows + j] = product;
            g[j * rows + i] = product;
        }
}

int main(int argc, char **argv)
{
    int rows = size_argument(argc, argv, 330, 10000), length = 2 * rows;
    real *a = ALLOCATE(real, rows * length), *g = ALLOCATE(real, rows * rows);
    for (int i = 0; i < rows * length; i++)
        a[i] = random_real();

    gram_matrix(rows, length, a, g);

    double *row_sum = ALLOCATE(double, length);
    for (int i = 0; i < rows; i++)
        for (int k = 0; k < length; k++)
            row_sum[k] += a[i * length + k];
    for (int i = 0; i < rows; i++) {
        double found = 0, expected = 0;
        for (int j = 0; j < rows; j++)
            found += g[i * rows + j];
        for (int k = 0; k < length; k++)
            expected += a[i * length + k] * row_sum[k];
        check_close(found, expected, 8 * sqrt(length) * REAL_EPSILON * expected, "inner products are linear");
    }
    print_checksum(checksum(0, g, rows * rows * sizeof *g));
    free(a);
    free(g);
    free(row_sum);
    return 0;
}
