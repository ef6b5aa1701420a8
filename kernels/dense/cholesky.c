// Cholesky factorisation of a positive definite matrix whose lower triangle is an array of rows.
#include "../harness.h"

static void factorise(int n, real **a)
{
    for (int j = 0; j < n; j++) {
        real diagonal = a[j][j];
        for (int k = 0; k < j; k++)
            diagonal -= a[j][k] * a[j][k];
        a[j][j] = real_sqrt(diagonal);
        for (int i = j + 1; i < n; i++) {
            real value = a[i][j];
            for (int k = 0; k < j; k++)
                value -= a[i][k] * a[j][k];
            a[i][j] = value / a[j][j];
        }
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 630, 10000);
    real **a = ALLOCATE(real *, n);
    double *row_sums = ALLOCATE(double, 2 * n), *column_sums = row_sums + n;
    for (int i = 0; i < n; i++) {
        a[i] = ALLOCATE(real, i + 1);
        for (int j = 0; j < i; j++) {
            a[i][j] = random_real();
            row_sums[i] += a[i][j];
            row_sums[j] += a[i][j];
        }
        a[i][i] = n + random_real();
        row_sums[i] += a[i][i];
    }

    factorise(n, a);

    uint64_t sum = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++)
            column_sums[j] += a[i][j];
    for (int i = 0; i < n; i++) {
        double found = 0;
        for (int j = 0; j <= i; j++)
            found += a[i][j] * column_sums[j];
        check_close(found, row_sums[i], 8 * sqrt(n) * REAL_EPSILON * row_sums[i], "LL' has the row sums of A");
        sum = checksum(sum, a[i], (i + 1) * sizeof(real));
        free(a[i]);
    }
    print_checksum(sum);
    free(a);
    free(row_sums);
    return 0;
}
