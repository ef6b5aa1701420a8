// Shocks forming in Burgers's equation on a ring, by finite volumes with Rusanov's flux.
#include "../harness.h"

#define STEPS 2000

// Cells run from 1 to n; flux[i] passes from cell i to cell i + 1.
void evolve(int n, real ratio, real u[], real flux[])
{
    for (int step = 0; step < STEPS; step++) {
        u[0] = u[n];
        u[n + 1] = u[1];
        for (int i = 0; i <= n; i++) {
            real left = u[i], right = u[i + 1];
            real speed = real_abs(left) > real_abs(right) ? real_abs(left) : real_abs(right);
            flux[i] = (left * left + right * right) / 4 - speed * (right - left) / 2;
        }
        for (int i = 1; i <= n; i++)
            u[i] -= ratio * (flux[i] - flux[i - 1]);
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 7800, 10000000);
    real *u = ALLOCATE(real, n + 2), *flux = ALLOCATE(real, n + 1);
    double mass = 0, energy = 0;
    for (int i = 1; i <= n; i++) {
        u[i] = (real)(0.25 + 0.5 * sin(8 * PI * i / n)) + random_real() / 4;
        mass += u[i];
        energy += (double)u[i] * u[i];
    }

    evolve(n, (real)0.4, u, flux);

    for (int i = 1; i <= n; i++) {
        check(u[i] >= -0.25 && u[i] <= 1, "no new extremes appear");
        mass -= u[i];
        energy -= (double)u[i] * u[i];
    }
    check_close(mass, 0, STEPS * sqrt(n) * REAL_EPSILON + DBL_EPSILON * n * n, "mass is conserved");
    check(n == 1 || energy > 0, "shocks dissipate energy");
    print_checksum(checksum(0, u + 1, n * sizeof *u));
    free(u);
    free(flux);
    return 0;
}
