// The C twin of phase_field.
// Sizes: small 140, large 1600.
#include "../harness.h"

#define AT(x, y) ((y) * side + (x))

static void step(int side, real dt, const real *now, real *next)
{
    for (int y = 1; y + 1 < side; y++)
        for (int x = 1; x + 1 < side; x++) {
            real u = now[AT(x, y)];
            real around = now[AT(x - 1, y)] + now[AT(x + 1, y)] + now[AT(x, y - 1)] + now[AT(x, y + 1)];
            next[AT(x, y)] = u + dt * (around - 4 * u + u - u * u * u);
        }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 140, 20000), steps = n > 500 ? 120 : 740, side = n + 2;
    const real dt = (real)0.1;
    real *now = ALLOCATE(real, side * side), *next = ALLOCATE(real, side * side);
    for (int i = 0; i < side * side; i++)
        now[i] = next[i] = 2 * random_real() - 1;

    for (int t = 0; t < steps; t++) {
        step(side, dt, now, next);
        real *old = now;
        now = next;
        next = old;
    }

    // The last step went down the slope of the free energy, which is a sum over wells and bonds.
    const int offsets[] = {-side, -1, 1, side};
    for (int y = 1; y <= n; y++) {
        int at = AT(1 + random_below(n), y);
        double u = next[at], slope = u * (u * u - 1);
        for (int k = 0; k < 4; k++)
            slope += u - next[at + offsets[k]];
        check_close(now[at], u - dt * slope, 8 * REAL_EPSILON, "a step descends the free energy");
        check(fabs(u) <= 1.001, "the phase stays between its wells");
    }
    print_checksum(checksum(0, now, side * side * sizeof *now));
    free(now);
    free(next);
    return 0;
}
