// A linear system solved by projecting onto one equation after another, as in algebraic tomography.
#include "../harness.h"

static void sweep(int n, real a[n][n], const real b[n], const real norm[n], real x[n])
{
    for (int i = 0; i < n; i++) {
        real residual = b[i];
        for (int j = 0; j < n; j++)
            residual -= a[i][j] * x[j];
        real step = residual / norm[i];
        for (int j = 0; j < n; j++)
            x[j] += step * a[i][j];
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 350, 5000);
    real(*a)[n] = allocate_zeroed(n, sizeof *a);
    real *b = ALLOCATE(real, 4 * n), *norm = b + n, *x = norm + n, *truth = x + n;
    for (int i = 0; i < n; i++)
        truth[i] = random_real();
    for (int i = 0; i < n; i++) {
        double right = 0, squares = 0;
        for (int j = 0; j < n; j++) {
            a[i][j] = i == j ? 2 * real_sqrt(n) : random_real() - (real)0.5;
            right += a[i][j] * truth[j];
            squares += a[i][j] * a[i][j];
        }
        b[i] = right;
        norm[i] = squares;
    }

    for (int pass = 0; pass < 100; pass++)
        sweep(n, a, b, norm, x);

    for (int i = 0; i < n; i++)
        check_close(x[i], truth[i], (16 + n) * REAL_EPSILON, "the planted solution is found");
    print_checksum(checksum(0, x, n * sizeof *x));
    free(a);
    free(b);
    return 0;
}
