// Electromagnetic fields in a metal box with a dielectric core, on Yee's 3D grid; the size is the number of time steps.
#include "../harness.h"

#define NX 40
#define NY 36
#define NZ 44
#define COURANT ((real)0.5)

typedef real Field[NX + 1][NY + 1][NZ + 1];
static Field ex, ey, ez, hx, hy, hz, gain;

static void update_magnetic(void)
{
    int i, j, k;

    for (i = 0; i < NX; i++)
        for (j = 0; j < NY; j++)
            for (k = 0; k < NZ; k++) {
                hx[i][j][k] += COURANT * (ey[i][j][k + 1] - ey[i][j][k] - ez[i][j + 1][k] + ez[i][j][k]);
                hy[i][j][k] += COURANT * (ez[i + 1][j][k] - ez[i][j][k] - ex[i][j][k + 1] + ex[i][j][k]);
                hz[i][j][k] += COURANT * (ex[i][j + 1][k] - ex[i][j][k] - ey[i + 1][j][k] + ey[i][j][k]);
            }
}

// The components along the walls stay zero.
static void update_electric(void)
{
    int i, j, k;

    for (i = 0; i < NX; i++)
        for (j = 1; j < NY; j++)
            for (k = 1; k < NZ; k++)
                ex[i][j][k] += gain[i][j][k] * (hz[i][j][k] - hz[i][j - 1][k] - hy[i][j][k] + hy[i][j][k - 1]);
    for (i = 1; i < NX; i++)
        for (j = 0; j < NY; j++)
            for (k = 1; k < NZ; k++)
                ey[i][j][k] += gain[i][j][k] * (hx[i][j][k] - hx[i][j][k - 1] - hz[i][j][k] + hz[i - 1][j][k]);
    for (i = 1; i < NX; i++)
        for (j = 1; j < NY; j++)
            for (k = 0; k < NZ; k++)
                ez[i][j][k] += gain[i][j][k] * (hy[i][j][k] - hy[i - 1][j][k] - hx[i][j][k] + hx[i][j - 1][k]);
}

// The scheme conserves the energy when it is reckoned with the magnetic field from before and after a half step.
static double energy_across_half_step(void)
{
    static Field old_x, old_y, old_z;
    memcpy(old_x, hx, sizeof hx);
    memcpy(old_y, hy, sizeof hy);
    memcpy(old_z, hz, sizeof hz);
    update_magnetic();

    double energy = 0;
    for (int i = 0; i < NX; i++)
        for (int j = 0; j < NY; j++) {
            double line = 0;
            for (int k = 0; k < NZ; k++) {
                double x = ex[i][j][k], y = ey[i][j][k], z = ez[i][j][k];
                line += (x * x + y * y + z * z) * COURANT / gain[i][j][k];
                line += old_x[i][j][k] * hx[i][j][k] + old_y[i][j][k] * hy[i][j][k] + old_z[i][j][k] * hz[i][j][k];
            }
            energy += line;
        }
    return energy;
}

int main(int argc, char **argv)
{
    int steps = size_argument(argc, argv, 110, 100000);
    for (int i = 0; i < NX; i++)
        for (int j = 0; j < NY; j++)
            for (int k = 0; k < NZ; k++) {
                int in_core = abs(i - NX / 2) < NX / 4 && abs(j - NY / 2) < NY / 4;
                gain[i][j][k] = in_core ? COURANT / 4 : COURANT;
                if (i > 0 && j > 0)
                    ez[i][j][k] = 2 * random_real() - 1;
            }
    double before = energy_across_half_step();

    update_electric();
    for (int step = 1; step < steps; step++) {
        update_magnetic();
        update_electric();
    }

    check_close(energy_across_half_step() / before, 1, (100 + steps) * REAL_EPSILON, "the energy is conserved");
    Field *results[] = {&ex, &ey, &ez, &hx, &hy, &hz};
    uint64_t sum = 0;
    for (int i = 0; i < 6; i++)
        sum = checksum(sum, results[i], sizeof(Field));
    print_checksum(sum);
    return 0;
}
