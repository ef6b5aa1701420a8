// The electric potential of point charges on a plane of grid points above them.
#include "../harness.h"

struct charges {
    int count;
    real *x, *y, *depth, *strength;
};

static void map_potential(const struct charges *q, int n, real spacing, real *potential)
{
    for (int a = 0; a < q->count; a++)
        for (int row = 0; row < n; row++) {
            real dy = row * spacing - q->y[a], off_line = dy * dy + q->depth[a] * q->depth[a];
            for (int column = 0; column < n; column++) {
                real dx = column * spacing - q->x[a];
                potential[row * n + column] += q->strength[a] / real_sqrt(dx * dx + off_line);
            }
        }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 160, 2000);
    const real spacing = (real)1 / n;
    real *store = ALLOCATE(real, 4 * n), *potential = ALLOCATE(real, n * n);
    for (int i = 0; i < 4 * n; i++)
        store[i] = (real)0.125 + random_real();
    struct charges q = {n, store, store + n, store + 2 * n, store + 3 * n};

    map_potential(&q, n, spacing, potential);

    for (int probe = 0; probe < 32; probe++) {
        int row = random_below(n), column = random_below(n);
        double expected = 0;
        for (int a = 0; a < n; a++)
            expected += q.strength[a] / hypot(q.depth[a], hypot(column * spacing - q.x[a], row * spacing - q.y[a]));
        check_close(potential[row * n + column] / expected, 1, (16 + n) * REAL_EPSILON, "a point on its own agrees");
    }
    print_checksum(checksum(0, potential, n * n * sizeof *potential));
    free(store);
    free(potential);
    return 0;
}
