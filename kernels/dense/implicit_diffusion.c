// 2D diffusion by implicit steps in alternating directions, with a tridiagonal solve along every line.
#include "../harness.h"

enum { STEPS = 40 };

// Both solve (1 + 2r) x[k] - r (x[k-1] + x[k+1]) = u[k] by the Thomas algorithm; the edges stay zero.
static void solve_rows(int n, real r, real u[n + 2][n + 2], real upper[n + 1])
{
    for (int i = 1; i <= n; i++) {
        for (int j = 1; j <= n; j++) {
            real pivot = 1 + 2 * r - r * upper[j - 1];
            upper[j] = r / pivot;
            u[i][j] = (u[i][j] + r * u[i][j - 1]) / pivot;
        }
        for (int j = n - 1; j >= 1; j--)
            u[i][j] += upper[j] * u[i][j + 1];
    }
}

static void solve_columns(int n, real r, real u[n + 2][n + 2], real upper[n + 1])
{
    for (int j = 1; j <= n; j++) {
        for (int i = 1; i <= n; i++) {
            real pivot = 1 + 2 * r - r * upper[i - 1];
            upper[i] = r / pivot;
            u[i][j] = (u[i][j] + r * u[i - 1][j]) / pivot;
        }
        for (int i = n - 1; i >= 1; i--)
            u[i][j] += upper[i] * u[i + 1][j];
    }
}

static double slowest_mode(int n, real u[n + 2][n + 2])
{
    double shape[n + 1], component = 0;
    for (int k = 1; k <= n; k++)
        shape[k] = sin(PI * k / (n + 1));
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++)
            component += shape[i] * shape[j] * u[i][j];
    return component;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 218, 10000);
    const real r = 0.25;
    real(*u)[n + 2] = allocate_zeroed(n + 2, sizeof *u), *upper = ALLOCATE(real, n + 1);
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++)
            u[i][j] = random_real();
    double before = slowest_mode(n, u);

    for (int step = 0; step < STEPS; step++) {
        solve_rows(n, r, u, upper);
        solve_columns(n, r, u, upper);
    }

    double damping = 1 + 2 * r * (1 - cos(PI / (n + 1)));
    check_close(slowest_mode(n, u) / before * pow(damping, 2 * STEPS), 1, 16 * STEPS * REAL_EPSILON + n * n * DBL_EPSILON,
                "the slowest mode decays at its known rate");
    print_checksum(checksum(0, u, (n + 2) * sizeof *u));
    free(u);
    free(upper);
    return 0;
}
