// Flow on a periodic square by the nine-speed lattice Boltzmann method.
#include "../harness.h"

enum { SPEEDS = 9, STEPS = 50 };

static const int east[SPEEDS] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, north[SPEEDS] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const real share[SPEEDS] = {16, 4, 4, 4, 4, 1, 1, 1, 1};

static void collide_and_stream(int n, real f[n][n][SPEEDS], real next[n][n][SPEEDS])
{
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            const int rows[3] = {y ? y - 1 : n - 1, y, y + 1 < n ? y + 1 : 0};
            const int columns[3] = {x ? x - 1 : n - 1, x, x + 1 < n ? x + 1 : 0};
            real density = 0, u = 0, v = 0;
            for (int s = 0; s < SPEEDS; s++) {
                density += f[y][x][s];
                u += east[s] * f[y][x][s];
                v += north[s] * f[y][x][s];
            }
            u /= density;
            v /= density;
            for (int s = 0; s < SPEEDS; s++) {
                real along = 3 * (east[s] * u + north[s] * v);
                real settled = density / 36 * share[s] * (1 + along + (along * along - 3 * (u * u + v * v)) / 2);
                next[rows[1 + north[s]]][columns[1 + east[s]]][s] = f[y][x][s] + (real)1.25 * (settled - f[y][x][s]);
            }
        }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 100, 2000);
    real(*f)[n][SPEEDS] = allocate_zeroed(n, sizeof *f), (*spare)[n][SPEEDS] = allocate_zeroed(n, sizeof *f);
    long double mass = 0, momentum = 0;
    for (int cell = 0; cell < n * n; cell++)
        for (int s = 0; s < SPEEDS; s++) {
            real amount = f[cell / n][cell % n][s] = share[s] / 36 * (1 + (1 + east[s]) * random_real() / 8);
            mass += amount;
            momentum += (east[s] + 2 * north[s]) * amount;
        }

    for (int step = 0; step < STEPS; step += 2) {
        collide_and_stream(n, f, spare);
        collide_and_stream(n, spare, f);
    }

    for (int cell = 0; cell < n * n; cell++)
        for (int s = 0; s < SPEEDS; s++) {
            mass -= f[cell / n][cell % n][s];
            momentum -= (east[s] + 2 * north[s]) * f[cell / n][cell % n][s];
        }
    check_close(mass / n / n, 0, 4 * STEPS * REAL_EPSILON, "mass is conserved");
    check_close(momentum / n / n, 0, 4 * STEPS * REAL_EPSILON, "momentum is conserved");
    print_checksum(checksum(0, f, n * sizeof *f));
    free(f);
    free(spare);
    return 0;
}
