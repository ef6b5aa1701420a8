// Linear shallow-water waves over an uneven bed, on a staggered grid held in a struct.
#include "../harness.h"

enum { STEPS = 300 };

// Flows u and v cross the west and south face of each cell; none crosses the basin's walls.
typedef struct {
    int nx, ny;
    real dt;
    real *height, *depth, *u, *v;
} Basin;

static void update_flows(Basin *b)
{
    int row = b->nx + 1;
    for (int y = 0; y < b->ny; y++)
        for (int x = 1; x < b->nx; x++)
            b->u[y * row + x] -= b->dt * b->depth[y * row + x] * (b->height[y * row + x] - b->height[y * row + x - 1]);
    for (int y = 1; y < b->ny; y++)
        for (int x = 0; x < b->nx; x++)
            b->v[y * row + x] -= b->dt * b->depth[y * row + x] * (b->height[y * row + x] - b->height[(y - 1) * row + x]);
}

static void update_heights(Basin *b)
{
    int row = b->nx + 1;
    for (int y = 0; y < b->ny; y++)
        for (int x = 0; x < b->nx; x++) {
            int p = y * row + x;
            b->height[p] -= b->dt * (b->u[p + 1] - b->u[p] + b->v[p + row] - b->v[p]);
        }
}

// The last term makes this exactly what the staggered steps conserve.
static double energy(const Basin *b)
{
    int row = b->nx + 1;
    double total = 0;
    for (int y = 0; y < b->ny; y++)
        for (int p = y * row; p < y * row + b->nx; p++) {
            double h = b->height[p], u = b->u[p], v = b->v[p];
            total += h * h + (u * u + v * v) / b->depth[p] + b->dt * h * (b->u[p + 1] - u + b->v[p + row] - v);
        }
    return total;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 210, 8000), row = n + 1, cells = row * row;
    real *fields = ALLOCATE(real, 4 * cells);
    Basin basin = {n, n, (real)0.25, fields, fields + cells, fields + 2 * cells, fields + 3 * cells};
    for (int p = 0; p < cells; p++) {
        basin.height[p] = 2 * random_real() - 1;
        basin.depth[p] = 1 + random_real();
    }
    double initial = energy(&basin);

    for (int step = 0; step < STEPS; step++) {
        update_flows(&basin);
        update_heights(&basin);
    }

    check_close(energy(&basin) / initial, 1, STEPS * REAL_EPSILON + cells * DBL_EPSILON, "energy is conserved");
    print_checksum(checksum(0, fields, 4 * cells * sizeof *fields));
    free(fields);
    return 0;
}
