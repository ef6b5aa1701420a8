// Smoke blown through a box by a steady wind, with upwind differences and explicit time steps.
#include "../harness.h"

enum { STEPS = 100 };

struct wind {
    real x, y, z;
};

static void blow(long n, struct wind w, real c[restrict n][n][n], real next[restrict n][n][n])
{
    for (long z = 1; z < n; z++)
        for (long y = 1; y < n; y++)
            for (long x = 1; x < n; x++)
                next[z][y][x] = c[z][y][x] - w.x * (c[z][y][x] - c[z][y][x - 1]) -
                                w.y * (c[z][y][x] - c[z][y - 1][x]) - w.z * (c[z][y][x] - c[z - 1][y][x]);
}

int main(int argc, char **argv)
{
    long n = size_argument(argc, argv, 50, 400) + 1;
    const struct wind wind = {(real)0.25, (real)0.125, (real)0.0625};
    real(*now)[n][n] = allocate_zeroed(n, sizeof *now), (*next)[n][n] = allocate_zeroed(n, sizeof *next);
    // The slope is at right angles to the wind, so only the puff in the far corner should change.
    for (long z = 0; z < n; z++)
        for (long y = 0; y < n; y++)
            for (long x = 0; x < n; x++)
                next[z][y][x] = now[z][y][x] = 7 * n + x + y - 6 * z;
    now[n - 1][n - 1][n - 1] += 64;

    for (int step = 0; step < STEPS; step += 2) {
        blow(n, wind, now, next);
        if (step == 0)
            check(next[n - 1][n - 1][n - 1] == 3 * n + 4 + 36, "the wind takes 7/16 of the puff in a step");
        blow(n, wind, next, now);
    }

    for (long z = 0; z < n; z++)
        for (long y = 0; y < n; y++) {
            long x = random_below(n);
            check_close(now[z][y][x], 7 * n + x + y - 6 * z, 64 * n * REAL_EPSILON, "the steady slope remains");
        }
    print_checksum(checksum(0, now, n * sizeof *now));
    free(now);
    free(next);
    return 0;
}
