// Orthonormalisation of a matrix's columns by the classical Gram-Schmidt process.
#include "../harness.h"

static void orthonormalise(int m, int n, real q[m][n], real r[n][n])
{
    for (int j = 0; j < n; j++) {
        for (int k = 0; k < j; k++)
            for (int i = 0; i < m; i++)
                r[k][j] += q[i][k] * q[i][j];
        for (int k = 0; k < j; k++)
            for (int i = 0; i < m; i++)
                q[i][j] -= r[k][j] * q[i][k];
        real squared = 0;
        for (int i = 0; i < m; i++)
            squared += q[i][j] * q[i][j];
        r[j][j] = real_sqrt(squared);
        for (int i = 0; i < m; i++)
            q[i][j] /= r[j][j];
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 236, 10000), m = 2 * n + 4;
    real(*q)[n] = allocate_zeroed(m, sizeof *q), (*r)[n] = allocate_zeroed(n, sizeof *r);
    double *last_column = ALLOCATE(double, m);
    for (int i = 0; i < m; i++) {
        for (int j = 0; j < n; j++)
            q[i][j] = 2 * random_real() - 1;
        last_column[i] = q[i][n - 1];
    }

    orthonormalise(m, n, q, r);

    double tolerance = 16 * sqrt(m) * REAL_EPSILON;
    for (int k = 0; k < n; k++) {
        double product = 0;
        for (int i = 0; i < m; i++) {
            product += (double)q[i][k] * q[i][n - 1];
            last_column[i] -= (double)q[i][k] * r[k][n - 1];
        }
        check_close(product, k == n - 1, tolerance, "the columns of Q are orthonormal");
    }
    for (int i = 0; i < m; i++)
        check_close(last_column[i], 0, tolerance, "QR restores a column");
    print_checksum(checksum(checksum(0, q, m * sizeof *q), r, n * sizeof *r));
    free(q);
    free(r);
    free(last_column);
    return 0;
}
