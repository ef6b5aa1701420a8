// Particles drift round a ring of cells, in messages whose size the receiver probes.
#include "../harness.h"

typedef struct {
    uint64_t identity, hops;
} Particle;

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(Particle), 2), held = 2 * n;
    Particle *cell = ALLOCATE(Particle, 4 * n), *leaving = ALLOCATE(Particle, 2 * n);
    for (int i = 0; i < held; i++)
        cell[i].identity = bits_at(rank, i);
    double identities = 0, hops = 0;
    for (int i = 0; i < held; i++)
        identities += cell[i].identity;

    for (int step = 0; running(step); step++) {
        // From half to one and a half times n leave each cell.
        int count = (n + 1) / 2 + bits_at(0, step) % n, bytes;
        held -= count;
        for (int i = 0; i < count; i++)
            leaving[i] = (Particle){cell[held + i].identity, cell[held + i].hops + 1};
        hops += count;
        MPI_Request request;
        MPI_Status status;
        MPI_Isend(leaving, count * sizeof *leaving, MPI_BYTE, ring_neighbour(1), 0, WORLD, &request);
        MPI_Probe(ring_neighbour(-1), 0, WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        MPI_Recv(cell + held, bytes, MPI_BYTE, ring_neighbour(-1), 0, WORLD, MPI_STATUS_IGNORE);
        held += bytes / sizeof *cell;
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }

    for (int i = 0; i < held; i++) {
        identities -= cell[i].identity;
        hops -= cell[i].hops;
    }
    check(sum_over_ranks(identities) == 0, "every particle is still there");
    check(sum_over_ranks(hops) == 0, "every hop is counted");
    return finish(cell, held * sizeof *cell);
}
