// Gaussian elimination and back substitution within the band of a diagonally dominant matrix.
#include "../harness.h"

// Entry (i, j) of a matrix with `half` diagonals on each side of the main one.
#define BAND(i, j) band[(i) * (2 * half + 1) + (j) - (i) + half]
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void solve(int n, int half, real *band, real *x)
{
    for (int k = 0; k < n; k++) {
        int last = MIN(k + half, n - 1);
        for (int i = k + 1; i <= last; i++) {
            real factor = BAND(i, k) / BAND(k, k);
            for (int j = k + 1; j <= last; j++)
                BAND(i, j) -= factor * BAND(k, j);
            x[i] -= factor * x[k];
        }
    }
    for (int i = n - 1; i >= 0; i--) {
        for (int j = i + 1; j <= MIN(i + half, n - 1); j++)
            x[i] -= BAND(i, j) * x[j];
        x[i] /= BAND(i, i);
    }
}

int main(int argc, char **argv)
{
    int half = size_argument(argc, argv, 210, 2000), n = 4 * half;
    real *band = ALLOCATE(real, n * (2 * half + 1)), *x = ALLOCATE(real, n);
    for (int i = 0; i < n; i++) {
        double right = 0;
        for (int j = i < half ? 0 : i - half; j <= MIN(i + half, n - 1); j++) {
            BAND(i, j) = i == j ? 3 * half : random_real();
            right += (double)BAND(i, j) * (1 + j % 4);
        }
        x[i] = right;
    }

    solve(n, half, band, x);

    for (int i = 0; i < n; i++)
        check_close(x[i], 1 + i % 4, (32 + 2 * half) * REAL_EPSILON, "the planted solution is found");
    print_checksum(checksum(0, x, n * sizeof *x));
    free(band);
    free(x);
    return 0;
}
