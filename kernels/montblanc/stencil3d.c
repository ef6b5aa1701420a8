// 3D stencil: each point becomes a weighted sum of itself and its six neighbours.
#include "../harness.h"

enum { STEPS = 120 };

static void sweep(int side, real centre, real neighbour, const real *in, real *out)
{
    int plane = side * side;
    for (int z = 1; z < side - 1; z++)
        for (int y = 1; y < side - 1; y++)
            for (int x = 1; x < side - 1; x++) {
                int at = z * plane + y * side + x;
                real around = in[at - 1] + in[at + 1] + in[at - side] + in[at + side] + in[at - plane] + in[at + plane];
                out[at] = centre * in[at] + neighbour * around;
            }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 60, 600);
    int side = n + 2, points = side * side * side;
    const real centre = (real)0.7, neighbour = (real)0.05;
    real *grid = ALLOCATE(real, points), *previous = ALLOCATE(real, points);
    for (int i = 0; i < points; i++)
        grid[i] = previous[i] = random_real();

    for (int step = 0; step < STEPS; step++) {
        real *next = previous;
        sweep(side, centre, neighbour, grid, next);
        previous = grid;
        grid = next;
    }

    const int strides[3] = {1, side, side * side};
    for (int probe = 0; probe < 200; probe++) {
        int at = 0;
        for (int axis = 0; axis < 3; axis++)
            at += (1 + random_below(n)) * strides[axis];
        double expected = (double)centre * previous[at];
        for (int axis = 0; axis < 3; axis++)
            expected += neighbour * ((double)previous[at - strides[axis]] + previous[at + strides[axis]]);
        check_close(grid[at], expected, 8 * REAL_EPSILON, "a point is the weighted sum of its star");
    }
    print_checksum(checksum(0, grid, points * sizeof *grid));
    free(grid);
    free(previous);
    return 0;
}
