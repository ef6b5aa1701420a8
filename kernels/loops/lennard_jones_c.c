// The C twin of lennard_jones.
// Sizes: small 12, large 64.
#include "../harness.h"

enum { MOST = 26 };

void compute_forces(int n, real cutoff, real (*positions)[3], const int *counts, const int *neighbours,
                    real (*forces)[3])
{
    for (int i = 0; i < n; i++) {
        const real *here = positions[i];
        real fx = 0, fy = 0, fz = 0;
        for (int k = 0; k < counts[i]; k++) {
            int j = neighbours[i * MOST + k];
            real dx = here[0] - positions[j][0], dy = here[1] - positions[j][1];
            real dz = here[2] - positions[j][2], squared = dx * dx + dy * dy + dz * dz;
            if (squared < cutoff * cutoff) {
                real r2 = 1 / squared, r6 = r2 * r2 * r2, push = 24 * r6 * (2 * r6 - 1) * r2;
                fx += push * dx;
                fy += push * dy;
                fz += push * dz;
            }
        }
        forces[i][0] = fx;
        forces[i][1] = fy;
        forces[i][2] = fz;
    }
}

int main(int argc, char **argv)
{
    int side = size_argument(argc, argv, 12, 200), passes = side > 30 ? 22 : 200, n = side * side * side;
    typedef real Point[3];
    Point *positions = ALLOCATE(Point, n), *forces = ALLOCATE(Point, n);
    int *counts = ALLOCATE(int, n), *neighbours = ALLOCATE(int, n * MOST);
    for (int i = 0; i < n; i++) {
        const int site[] = {i % side, i / side % side, i / side / side};
        for (int axis = 0; axis < 3; axis++)
            positions[i][axis] = site[axis] + random_real() / 8;
        for (int z = site[2] - 1; z <= site[2] + 1; z++)
            for (int y = site[1] - 1; y <= site[1] + 1; y++)
                for (int x = site[0] - 1; x <= site[0] + 1; x++) {
                    int j = (z * side + y) * side + x;
                    if (x >= 0 && x < side && y >= 0 && y < side && z >= 0 && z < side && j != i)
                        neighbours[i * MOST + counts[i]++] = j;
                }
    }

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        positions[0][0] = random_real() / 8;
        compute_forces(n, (real)1.7, positions, counts, neighbours, forces);
        sum = checksum(sum, forces[random_below(n)], sizeof *forces);
    }

    for (int axis = 0; axis < 3; axis++) {
        double total = 0, scale = 0;
        for (int i = 0; i < n; i++) {
            total += forces[i][axis];
            scale += fabs(forces[i][axis]);
        }
        check(n == 1 || scale > 0, "the atoms feel forces");
        check_close(total, 0, 64 * REAL_EPSILON * scale, "the forces cancel");
    }
    print_checksum(checksum(sum, forces, n * sizeof *forces));
    free(positions);
    free(forces);
    free(counts);
    free(neighbours);
    return 0;
}
