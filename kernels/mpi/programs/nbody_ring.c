// Gravity on each step's one active body, from blocks of bodies that travel round a ring.
#include "../harness.h"

typedef struct {
    double x, y, z, mass;
} Body;

static Body body_at(int owner, int i)
{
    return (Body){real_at(owner, 4L * i), real_at(owner, 4L * i + 1), real_at(owner, 4L * i + 2),
                  1 + real_at(owner, 4L * i + 3)};
}

static double potential(Body on, Body from)
{
    double x = on.x - from.x, y = on.y - from.y, z = on.z - from.z;
    return from.mass / sqrt(x * x + y * y + z * z + 0.01);
}

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(Body), 3);
    Body *visiting = ALLOCATE(Body, n);
    double *potentials = ALLOCATE(double, n);
    for (int i = 0; i < n; i++)
        visiting[i] = body_at(rank, i);

    for (int step = 0; running(step); step++) {
        Body active = visiting[step % n];
        double sum = 0;
        for (int hop = 0; hop < ranks; hop++) {
            for (int i = 0; i < n; i++)
                sum += potential(active, visiting[i]);
            MPI_Sendrecv_replace(visiting, 4 * n, MPI_DOUBLE, ring_neighbour(1), 0, ring_neighbour(-1), 0,
                                 WORLD, MPI_STATUS_IGNORE);
        }
        potentials[step % n] = sum;
    }

    int probe = (steps - 1) % n;
    double direct = 0;
    for (int owner = 0; owner < ranks; owner++)
        for (int i = 0; i < n; i++)
            direct += potential(body_at(rank, probe), body_at(owner, i));
    check_close(potentials[probe], direct, 1e-9 * direct, "the ring agrees with the direct sum");
    return finish(potentials, n * sizeof *potentials);
}
