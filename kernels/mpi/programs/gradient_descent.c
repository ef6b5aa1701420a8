// Data-parallel gradient descent, summing every rank's gradient each step.
#include "../harness.h"

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(double), 2);
    double *weights = ALLOCATE(double, 4 * n), *target = weights + n, *mine = target + n, *all = mine + n;
    for (int i = 0; i < n; i++)
        target[i] = real_at(rank, i);
    double rate = 0.5 / steps, rate_per_rank = rate / ranks;

    for (int step = 0; running(step); step++) {
        for (int i = 0; i < n; i++)
            mine[i] = weights[i] - target[i];
        MPI_Allreduce(mine, all, n, MPI_DOUBLE, MPI_SUM, WORLD);
        for (int i = 0; i < n; i++)
            weights[i] -= rate_per_rank * all[i];
    }

    for (int i = 0; i < n; i += 1 + n / 100) {
        double mean = 0;
        for (int owner = 0; owner < ranks; owner++)
            mean += real_at(owner, i) / ranks;
        check_close(weights[i], mean * (1 - pow(1 - rate, steps)), 1e-7, "the weights follow the closed form");
    }
    return finish(weights, n * sizeof *weights);
}
