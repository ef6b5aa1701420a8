// Radiation crossing an absorbing cube, swept in place from one corner; the size is the number of directions.
#include "../harness.h"

#define N 38

static real intensity[N + 1][N + 1][N + 1], opacity[N + 1][N + 1][N + 1], absorbed[N + 1][N + 1][N + 1];

static void sweep(real mu, real eta, real xi)
{
    for (int i = 1; i <= N; i++)
        for (int j = 1; j <= N; j++)
            for (int k = 1; k <= N; k++) {
                real inflow = mu * intensity[i - 1][j][k] + eta * intensity[i][j - 1][k] + xi * intensity[i][j][k - 1];
                intensity[i][j][k] = inflow / (mu + eta + xi + opacity[i][j][k]);
                absorbed[i][j][k] += opacity[i][j][k] * intensity[i][j][k];
            }
}

int main(int argc, char **argv)
{
    int directions = size_argument(argc, argv, 69, 10000);
    for (int i = 0; i <= N; i++)
        for (int j = 0; j <= N; j++)
            for (int k = 0; k <= N; k++) {
                intensity[i][j][k] = 1;
                opacity[i][j][k] = random_real() / 8;
            }

    double lost = 0;
    for (int direction = 0; direction < directions; direction++) {
        real mu = (real)0.2 + random_real(), eta = (real)0.2 + random_real(), xi = (real)0.2 + random_real();
        sweep(mu, eta, xi);
        for (int a = 1; a <= N; a++)
            for (int b = 1; b <= N; b++)
                lost += mu * (1 - intensity[N][a][b]) + eta * (1 - intensity[a][N][b]) + xi * (1 - intensity[a][b][N]);
    }

    double gained = 0;
    for (int i = 1; i <= N; i++)
        for (int j = 1; j <= N; j++)
            for (int k = 1; k <= N; k++)
                gained += absorbed[i][j][k];
    check_close(gained / lost, 1, (1000 + 10 * directions) * REAL_EPSILON, "what does not come out was absorbed");
    print_checksum(checksum(0, absorbed, sizeof absorbed));
    return 0;
}
