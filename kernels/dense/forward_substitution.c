// A lower triangular system with many right-hand sides, solved one column after another.
#include "../harness.h"

void solve_lower(int n, int sides, real l[restrict n][n], real x[restrict n][sides])
{
    for (int s = 0; s < sides; s++)
        for (int i = 0; i < n; i++) {
            for (int k = 0; k < i; k++)
                x[i][s] -= l[i][k] * x[k][s];
            x[i][s] /= l[i][i];
        }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 430, 10000), sides = n + 20;
    real(*l)[n] = allocate_zeroed(n, sizeof *l), (*x)[sides] = allocate_zeroed(n, sizeof *x);
    double *b_sums = ALLOCATE(double, 2 * n), *x_sums = b_sums + n;
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < i; k++)
            l[i][k] = random_real() / n;
        l[i][i] = 1 + random_real();
        for (int s = 0; s < sides; s++) {
            x[i][s] = random_real();
            b_sums[i] += x[i][s];
        }
    }

    solve_lower(n, sides, l, x);

    for (int i = 0; i < n; i++) {
        for (int s = 0; s < sides; s++)
            x_sums[i] += x[i][s];
        double found = 0;
        for (int k = 0; k <= i; k++)
            found += l[i][k] * x_sums[k];
        check_close(found, b_sums[i], 8 * sqrt(n) * REAL_EPSILON * sides, "LX has the row sums of B");
    }
    print_checksum(checksum(0, x, n * sizeof *x));
    free(l);
    free(x);
    free(b_sums);
    return 0;
}
