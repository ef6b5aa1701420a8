// Lennard-Jones forces within a cut-off, from neighbour lists; the size is the side of the crystal.
// Sizes: small 12, large 64.
#include "../harness.h"

#include <array>
#include <vector>

using Point = std::array<real, 3>;

struct Crystal {
    std::vector<Point> positions, forces;
    std::vector<std::vector<int>> neighbours;
    real cutoff = real(1.7);

    void compute_forces()
    {
        for (size_t i = 0; i < positions.size(); i++) {
            const Point &here = positions[i];
            real fx = 0, fy = 0, fz = 0;
            for (int j : neighbours[i]) {
                const real dx = here[0] - positions[j][0], dy = here[1] - positions[j][1];
                const real dz = here[2] - positions[j][2], squared = dx * dx + dy * dy + dz * dz;
                if (squared < cutoff * cutoff) {
                    const real r2 = 1 / squared, r6 = r2 * r2 * r2, push = 24 * r6 * (2 * r6 - 1) * r2;
                    fx += push * dx;
                    fy += push * dy;
                    fz += push * dz;
                }
            }
            forces[i] = {fx, fy, fz};
        }
    }
};

int main(int argc, char **argv)
{
    const int side = size_argument(argc, argv, 12, 200), passes = side > 30 ? 22 : 200, n = side * side * side;
    Crystal crystal{std::vector<Point>(n), std::vector<Point>(n), std::vector<std::vector<int>>(n)};
    for (int i = 0; i < n; i++) {
        const int site[] = {i % side, i / side % side, i / side / side};
        for (int axis = 0; axis < 3; axis++)
            crystal.positions[i][axis] = site[axis] + random_real() / 8;
        crystal.neighbours[i].reserve(26);
        for (int z = site[2] - 1; z <= site[2] + 1; z++)
            for (int y = site[1] - 1; y <= site[1] + 1; y++)
                for (int x = site[0] - 1; x <= site[0] + 1; x++) {
                    const int j = (z * side + y) * side + x;
                    if (x >= 0 && x < side && y >= 0 && y < side && z >= 0 && z < side && j != i)
                        crystal.neighbours[i].push_back(j);
                }
    }

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        crystal.positions[0][0] = random_real() / 8;
        crystal.compute_forces();
        sum = checksum(sum, &crystal.forces[random_below(n)], sizeof(Point));
    }

    for (int axis = 0; axis < 3; axis++) {
        double total = 0, scale = 0;
        for (const Point &force : crystal.forces) {
            total += force[axis];
            scale += fabs(force[axis]);
        }
        check(n == 1 || scale > 0, "the atoms feel forces");
        check_close(total, 0, 64 * REAL_EPSILON * scale, "the forces cancel");
    }
    print_checksum(checksum(sum, crystal.forces.data(), n * sizeof(Point)));
    return 0;
}
