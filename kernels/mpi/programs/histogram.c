// Every rank bins a few samples a step, and all of them learn the total counts.
#include "../harness.h"

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(int), 2), samples = 1 + n / 64;
    int *mine = ALLOCATE(int, n), *all = ALLOCATE(int, n);
    uint64_t state = rank;
    double sum_of_bins = 0;

    for (int step = 0; running(step); step++) {
        for (int i = 0; i < samples; i++) {
            int bin = (uint64_t)next_bits(&state) * n >> 32;
            mine[bin]++;
            sum_of_bins += bin;
        }
        MPI_Allreduce(mine, all, n, MPI_INT, MPI_SUM, WORLD);
    }

    double count = 0, moment = 0;
    for (int bin = 0; bin < n; bin++) {
        count += all[bin];
        moment += (double)bin * all[bin];
    }
    check(count == (double)samples * steps * ranks, "every sample is counted once");
    check_close(moment, sum_over_ranks(sum_of_bins), 1e-9 * moment, "every sample is in its bin");
    return finish(all, n * sizeof *all);
}
