// Two ranks swap a buffer with MPI_Sendrecv, and add up a number every fourth round: BYTES MEGABYTES.
// The buffer never changes, so between distant cores a single copy moves it much faster than two do.
#include "../../kernels/mpi/harness.h"

int main(int argc, char **argv)
{
    int bytes = start(argc, argv, 1, 1);
    unsigned char *out = ALLOCATE(unsigned char, bytes), *in = ALLOCATE(unsigned char, bytes);
    for (int at = 0; at < bytes; at++)
        out[at] = bits_at(rank, at);
    double total = 0;
    for (int step = 0; running(step); step++) {
        MPI_Sendrecv(out, bytes, MPI_BYTE, ring_neighbour(1), 0, in, bytes, MPI_BYTE, ring_neighbour(-1), 0, WORLD,
                     MPI_STATUS_IGNORE);
        if (step % 4 == 0)
            total += sum_over_ranks(in[step % bytes]);
    }
    return finish(&total, sizeof total);
}
