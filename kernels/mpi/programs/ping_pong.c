// Pairs of ranks pass a block back and forth, and each adds one to it.
#include "../harness.h"

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(uint32_t), 2);
    int partner = line_neighbour(rank % 2 ? -1 : 1);
    uint32_t *block = ALLOCATE(uint32_t, n);
    for (int i = 0; i < n; i++)
        block[i] = bits_at(rank, i);

    for (int step = 0; running(step); step++) {
        if (rank % 2)
            MPI_Recv(block, n, MPI_UINT32_T, partner, 0, WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < n; i++)
            block[i]++;
        MPI_Send(block, n, MPI_UINT32_T, partner, 0, WORLD);
        if (rank % 2 == 0)
            MPI_Recv(block, n, MPI_UINT32_T, partner, 0, WORLD, MPI_STATUS_IGNORE);
    }

    uint32_t visits = partner == MPI_PROC_NULL ? steps : 2 * steps;
    for (int i = 0; i < n; i++)
        check(block[i] == bits_at(rank - rank % 2, i) + visits, "every visit added one");
    return finish(block, n * sizeof *block);
}
