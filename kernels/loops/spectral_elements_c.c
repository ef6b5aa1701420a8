// The C twin of spectral_elements.
// Sizes: small 40, large 4500.
#include "../harness.h"

#define N 8

typedef real Cube[N][N][N];

static void advect(real d[N][N], const real wind[3], Cube u, Cube rate)
{
    for (int k = 0; k < N; k++)
        for (int j = 0; j < N; j++)
            for (int i = 0; i < N; i++) {
                real ux = 0, uy = 0, uz = 0;
                for (int l = 0; l < N; l++) {
                    ux += d[i][l] * u[k][j][l];
                    uy += d[j][l] * u[k][l][i];
                    uz += d[k][l] * u[l][j][i];
                }
                rate[k][j][i] = wind[0] * ux + wind[1] * uy + wind[2] * uz;
            }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 40, 200000), passes = n > 400 ? 30 : 130;
    // Chebyshev's nodes, and the matrix that differentiates a polynomial through them.
    double x[N];
    for (int i = 0; i < N; i++)
        x[i] = cos(PI * i / (N - 1));
    real d[N][N] = {{0}};
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            if (i != j) {
                d[i][j] = (i % (N - 1) ? 1.0 : 2.0) / (j % (N - 1) ? 1 : 2) * ((i + j) % 2 ? -1 : 1) / (x[i] - x[j]);
                d[i][i] -= d[i][j];
            }
    Cube *u = ALLOCATE(Cube, n), *rate = ALLOCATE(Cube, n);
    for (int e = 0; e < n; e++)
        for (int k = 0; k < N; k++)
            for (int j = 0; j < N; j++)
                for (int i = 0; i < N; i++)
                    u[e][k][j][i] = x[i] * x[i] * x[j] + e % 7 * x[k];

    real wind[3] = {1, 2, 3};
    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        wind[pass % 3] = 1 + random_real();
        for (int e = 0; e < n; e++)
            advect(d, wind, u[e], rate[e]);
        sum = checksum(sum, rate[random_below(n)][pass % N], sizeof **rate);
    }

    for (int e = 0; e < n; e++) {
        int i = random_below(N), j = random_below(N), k = random_below(N);
        double exact = wind[0] * 2 * x[i] * x[j] + wind[1] * x[i] * x[i] + wind[2] * (e % 7);
        check_close(rate[e][k][j][i], exact, 4096 * REAL_EPSILON, "a polynomial's derivative is exact");
    }
    print_checksum(checksum(sum, rate, n * sizeof *rate));
    free(u);
    free(rate);
    return 0;
}
