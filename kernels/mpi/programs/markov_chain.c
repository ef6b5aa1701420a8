// A Markov chain whose states are spread over the ranks, stepped by a reduce-scatter.
#include "../harness.h"

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(double), 3);
    double *chance = ALLOCATE(double, n), *flow = ALLOCATE(double, ranks * n);
    for (int i = 0; i < n; i++)
        chance[i] = rank ? 0 : 1 + real_at(0, i);
    double *staying = flow + rank * n, *moving = flow + ring_neighbour(1) * n;

    for (int step = 0; running(step); step++) {
        for (int i = 0; i < n; i++) {
            staying[i] = 0.75 * chance[i];
            moving[i] = 0.25 * chance[i];
        }
        MPI_Reduce_scatter_block(flow, chance, n, MPI_DOUBLE, MPI_SUM, WORLD);
    }

    MPI_Allreduce(chance, flow, n, MPI_DOUBLE, MPI_SUM, WORLD);
    for (int i = 0; i < n; i++)
        check_close(flow[i], 1 + real_at(0, i), 1e-15 * (steps + ranks), "probability is conserved");
    check(rank != 1 || chance[0] > 0, "probability spreads");
    return finish(chance, n * sizeof *chance);
}
