// A master hands blocks to whichever worker is free, and collects their sums.
#include "../harness.h"

enum { TASK, STOP };

static uint64_t collect(int *worker)
{
    uint64_t sum;
    MPI_Status status;
    MPI_Recv(&sum, 1, MPI_UINT64_T, MPI_ANY_SOURCE, 0, WORLD, &status);
    *worker = status.MPI_SOURCE;
    return sum;
}

static uint64_t hand_out(uint32_t *block, int n, int first, int last)
{
    uint64_t total = 0;
    int worker;
    for (int task = first; task < last; task++) {
        for (int i = 0; i < n; i++)
            block[i] = task + i;
        total += collect(&worker);
        MPI_Send(block, n, MPI_UINT32_T, worker, TASK, WORLD);
    }
    for (int stopped = 1; stopped < ranks; stopped++) {
        total += collect(&worker);
        MPI_Send(block, 0, MPI_UINT32_T, worker, STOP, WORLD);
    }
    return total;
}

static void work(uint32_t *block, int n)
{
    for (uint64_t sum = 0;;) {
        MPI_Status status;
        MPI_Send(&sum, 1, MPI_UINT64_T, 0, 0, WORLD);
        MPI_Recv(block, n, MPI_UINT32_T, 0, MPI_ANY_TAG, WORLD, &status);
        if (status.MPI_TAG == STOP)
            return;
        sum = 0;
        for (int i = 0; i < n; i++)
            sum += block[i];
    }
}

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(uint32_t), 2);
    uint32_t *block = ALLOCATE(uint32_t, n);
    uint64_t total = 0;

    // Two batches, because the clock starts at a barrier.
    for (int first = 0, last; running(first); first = last) {
        last = first ? steps : WARM_STEPS;
        if (rank == 0)
            total += hand_out(block, n, first, last);
        else
            work(block, n);
    }

    check(rank || 2 * total == (uint64_t)n * steps * (n + steps - 2), "every task was done once");
    return finish(&total, sizeof total);
}
