// Sound in a 3D medium of varying speed, by leapfrog steps with a fourth-order Laplacian.
#include "../harness.h"

enum { HALO = 2, STEPS = 300 };

// Overwrites the field of the step before with that of the step after.
void propagate(size_t side, const real *restrict courant, const real *restrict u, real *restrict other)
{
    const size_t dy = side, dz = side * side;
    for (size_t z = HALO; z < side - HALO; z++)
        for (size_t y = HALO; y < side - HALO; y++)
            for (size_t x = HALO; x < side - HALO; x++) {
                size_t p = z * dz + y * dy + x;
                real near = u[p - 1] + u[p + 1] + u[p - dy] + u[p + dy] + u[p - dz] + u[p + dz];
                real far = u[p - 2] + u[p + 2] + u[p - 2 * dy] + u[p + 2 * dy] + u[p - 2 * dz] + u[p + 2 * dz];
                other[p] = 2 * u[p] - other[p] + courant[p] * (16 * near - far - 90 * u[p]);
            }
}

// What leapfrog conserves exactly. The halo is zero, and has no speed.
static double energy(int side, const real *courant, const real *now, const real *before)
{
    double total = 0;
    for (int p = 0; p < side * side * side; p++) {
        if (courant[p] == 0)
            continue;
        double motion = (double)now[p] - before[p], strain = 90.0 * before[p];
        for (int stride = 1; stride <= side * side; stride *= side)
            strain += (double)before[p - 2 * stride] + before[p + 2 * stride] -
                      16 * ((double)before[p - stride] + before[p + stride]);
        total += motion * motion / courant[p] + now[p] * strain;
    }
    return total;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 35, 500), side = n + 2 * HALO, points = side * side * side;
    real *courant = ALLOCATE(real, points), *now = ALLOCATE(real, points), *before = ALLOCATE(real, points);
    for (int z = HALO; z < side - HALO; z++)
        for (int y = HALO; y < side - HALO; y++)
            for (int x = HALO; x < side - HALO; x++) {
                int p = (z * side + y) * side + x;
                courant[p] = (1 + random_real()) / 200;
                now[p] = before[p] = 2 * random_real() - 1;
            }
    double initial = energy(side, courant, now, before);

    for (int step = 0; step < STEPS; step += 2) {
        propagate(side, courant, now, before);
        propagate(side, courant, before, now);
    }

    check_close(energy(side, courant, now, before) / initial, 1, 4 * STEPS * REAL_EPSILON + points * DBL_EPSILON,
                "energy is conserved");
    print_checksum(checksum(0, now, points * sizeof *now));
    free(courant);
    free(now);
    free(before);
    return 0;
}
