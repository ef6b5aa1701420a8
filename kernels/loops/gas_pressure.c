// The pressure, artificial viscosity and stable time step of a gas on a staggered float grid, in three passes.
// Sizes: small 110, large 1250.
#include "../harness.h"

#define GAMMA 1.4
#define CELL(field) gas->field[j * gas->stride + i]
#define NODE(field, right, up) gas->field[(j + (up)) * gas->stride + i + (right)]

typedef struct {
    int nx, ny, stride;
    float *density, *energy, *u, *v, *pressure, *viscosity, *step;
} Gas;

void prepare_step(Gas *gas, float width)
{
    int i, j;
    for (j = 0; j < gas->ny; j++)
        for (i = 0; i < gas->nx; i++)
            CELL(pressure) = (GAMMA - 1.0) * CELL(density) * CELL(energy);
    for (j = 0; j < gas->ny; j++)
        for (i = 0; i < gas->nx; i++) {
            float growth = NODE(u, 1, 0) - NODE(u, 0, 0) + NODE(v, 0, 1) - NODE(v, 0, 0);
            if (growth < 0.0)
                CELL(viscosity) = 2.0 * CELL(density) * growth * growth;
            else
                CELL(viscosity) = 0.0;
        }
    for (j = 0; j < gas->ny; j++)
        for (i = 0; i < gas->nx; i++)
            CELL(step) = 0.7 * width / sqrt((GAMMA * CELL(pressure) + 2.0 * CELL(viscosity)) / CELL(density));
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 110, 15000), passes = n > 400 ? 60 : 350, size = (n + 1) * (n + 1);
    float *all = ALLOCATE(float, 7 * size);
    Gas grid = {n, n, n + 1, all, all + size, all + 2 * size, all + 3 * size, all + 4 * size, all + 5 * size,
                all + 6 * size}, *gas = &grid;
    for (int at = 0; at < size; at++) {
        gas->density[at] = 1 + (float)random_real();
        gas->energy[at] = 1 + (float)random_real();
        gas->u[at] = abs(at % gas->stride % 60 - 30) / 8.0f;
        gas->v[at] = abs(at / gas->stride % 44 - 22) / 16.0f;
    }

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        gas->energy[pass % n] = 1 + (float)random_real();
        prepare_step(gas, 0.5);
        sum = checksum(sum, &gas->step[random_below(size)], sizeof(float));
    }

    for (int j = 0; j < n; j++) {
        int i = random_below(n);
        double squeeze = fmin(0, NODE(u, 1, 0) - CELL(u) + NODE(v, 0, 1) - CELL(v));
        double speed = sqrt(GAMMA * (GAMMA - 1) * CELL(energy) + 4 * squeeze * squeeze);
        check_close(CELL(step) * speed, 0.35, 4 * FLT_EPSILON, "the step does not depend on the density");
    }
    print_checksum(checksum(sum, gas->pressure, 3 * size * sizeof(float)));
    free(all);
    return 0;
}
