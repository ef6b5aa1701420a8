// Blocks stream through a line of ranks, each of which applies one filter.
#include "../harness.h"

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(uint32_t), 1);
    uint32_t *block = ALLOCATE(uint32_t, n), total = 0;

    for (int step = 0; running(step); step++) {
        MPI_Recv(block, n, MPI_UINT32_T, line_neighbour(-1), 0, WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < n; i++) {
            block[i] = rank ? 3 * block[i] + 1 : (uint32_t)(step + i);
            total += block[i];
        }
        MPI_Send(block, n, MPI_UINT32_T, line_neighbour(1), 0, WORLD);
    }

    uint64_t items = (uint64_t)n * steps, expected = items * (n + steps - 2) / 2;
    for (int stage = 1; stage <= rank; stage++)
        expected = 3 * expected + items;
    check(total == (uint32_t)expected, "the total follows from the filters");
    return finish(&total, sizeof total);
}
