// A linear system solved by LU factorisation with partial pivoting.
#include "../harness.h"

void lu_factor(int n, real *a, int *pivots)
{
    for (int k = 0; k < n; k++) {
        int best = k;
        for (int i = k + 1; i < n; i++)
            if (real_abs(a[i * n + k]) > real_abs(a[best * n + k]))
                best = i;
        pivots[k] = best;
        for (int j = 0; j < n; j++) {
            real held = a[k * n + j];
            a[k * n + j] = a[best * n + j];
            a[best * n + j] = held;
        }
        for (int i = k + 1; i < n; i++) {
            a[i * n + k] /= a[k * n + k];
            for (int j = k + 1; j < n; j++)
                a[i * n + j] -= a[i * n + k] * a[k * n + j];
        }
    }
}

void lu_solve(int n, const real *lu, const int *pivots, real *x)
{
    for (int i = 0; i < n; i++) {
        real value = x[pivots[i]];
        x[pivots[i]] = x[i];
        for (int j = 0; j < i; j++)
            value -= lu[i * n + j] * x[j];
        x[i] = value;
    }
    for (int i = n - 1; i >= 0; i--) {
        for (int j = i + 1; j < n; j++)
            x[i] -= lu[i * n + j] * x[j];
        x[i] /= lu[i * n + i];
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 580, 10000);
    real *lu = ALLOCATE(real, n * n), *x = ALLOCATE(real, n);
    int *pivots = ALLOCATE(int, n);
    double *column_sums = ALLOCATE(double, n), b_sum = 0;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) {
            lu[i * n + j] = 2 * random_real() - 1;
            column_sums[j] += lu[i * n + j];
        }
        x[i] = random_real();
        b_sum += x[i];
    }

    lu_factor(n, lu, pivots);
    lu_solve(n, lu, pivots, x);

    double found = 0, scale = 0;
    for (int j = 0; j < n; j++) {
        found += column_sums[j] * x[j];
        scale += fabs(x[j]);
    }
    check_close(found, b_sum, 4 * n * REAL_EPSILON * scale, "x satisfies the sum of the equations");
    print_checksum(checksum(checksum(0, lu, n * n * sizeof *lu), x, n * sizeof *x));
    free(lu);
    free(column_sums);
    free(x);
    free(pivots);
    return 0;
}
