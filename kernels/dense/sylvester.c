// Sylvester's equation AX + XB = C for a lower triangular A and an upper triangular B.
#include "../harness.h"

static void solve(int n, real a[restrict n][n], real b[restrict n][n], real x[restrict n][n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            for (int k = 0; k < i; k++)
                x[i][j] -= a[i][k] * x[k][j];
            for (int k = 0; k < j; k++)
                x[i][j] -= x[i][k] * b[k][j];
            x[i][j] /= a[i][i] + b[j][j];
        }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 260, 4000);
    real(*a)[n] = allocate_zeroed(n, sizeof *a), (*b)[n] = allocate_zeroed(n, sizeof *b);
    real(*x)[n] = allocate_zeroed(n, sizeof *x);
    real *right = ALLOCATE(real, n);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            a[i][j] = random_real();
            b[j][i] = random_real();
        }
        a[i][i] = b[i][i] = n;
        for (int j = 0; j < n; j++)
            x[i][j] = random_real();
        right[i] = x[i][n - 1 - i / 2];
    }

    solve(n, a, b, x);

    for (int i = 0; i < n; i++) {
        int j = n - 1 - i / 2;
        double left = 0;
        for (int k = 0; k < n; k++)
            left += (double)a[i][k] * x[k][j] + (double)x[i][k] * b[k][j];
        check_close(left, right[i], (8 + n) * REAL_EPSILON, "the equation holds");
    }
    print_checksum(checksum(0, x, n * sizeof *x));
    free(a);
    free(b);
    free(x);
    free(right);
    return 0;
}
