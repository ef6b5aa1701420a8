// A matrix of tiles is transposed over the ranks, again and again.
#include "../harness.h"

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(uint32_t), 2);
    uint32_t *tiles = ALLOCATE(uint32_t, ranks * n), *arrived = ALLOCATE(uint32_t, ranks * n);
    for (int i = 0; i < ranks * n; i++)
        tiles[i] = bits_at(rank, i);

    for (int step = 0; running(step); step++) {
        MPI_Alltoall(tiles, n, MPI_UINT32_T, arrived, n, MPI_UINT32_T, WORLD);
        for (int i = 0, items = ranks * n; i < items; i++)
            tiles[i] = arrived[i] + 1;
    }

    for (int i = 0; i < ranks * n; i++) {
        uint32_t first = steps % 2 ? bits_at(i / n, rank * n + i % n) : bits_at(rank, i);
        check(tiles[i] == first + steps, "each tile is where the transposes put it");
    }
    return finish(tiles, ranks * n * sizeof *tiles);
}
