// Queries are broadcast, and a reduction finds the rank whose pattern is nearest.
#include "../harness.h"

int main(int argc, char **argv)
{
    int n = start(argc, argv, 1, 2);
    uint8_t *pattern = ALLOCATE(uint8_t, n), *query = ALLOCATE(uint8_t, n);
    for (int i = 0; i < n; i++)
        pattern[i] = i % 2 ? rank >> 8 : rank;
    long found = 0;

    for (int step = 0; running(step); step++) {
        int wanted = step % (n == 1 && ranks > 256 ? 256 : ranks);
        if (rank == 0)
            for (int i = 0; i < n; i++)
                query[i] = i % 2 ? wanted >> 8 : wanted;
        MPI_Bcast(query, n, MPI_UINT8_T, 0, WORLD);
        uint32_t distance = 0;
        for (int i = 0; i < n; i++)
            distance += abs(query[i] - pattern[i]);
        int mine[2] = {distance / 2 + distance % 2, rank}, nearest[2];
        MPI_Reduce(mine, nearest, 1, MPI_2INT, MPI_MINLOC, 0, WORLD);
        if (rank == 0) {
            check(nearest[0] == 0 && nearest[1] == wanted, "the query finds its own pattern");
            found += nearest[1];
        }
    }
    return finish(&found, sizeof found);
}
