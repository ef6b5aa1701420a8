// Spoils every long message as it arrives.
#include <mpi.h>
#include <string.h>

static void *pending;

static int spoil(void *message, int count, int status)
{
    if (message && count > 1000)
        memset(message, 0x3f, 1000);
    return status;
}

#define TYPE MPI_Datatype type
#define SPOIL(name, parameters, arguments) \
    int MPI_##name parameters { return spoil(to, n, PMPI_##name arguments); }
#define SPOIL_LATER(name) \
    int MPI_##name(void *to, int n, TYPE, int from, int tag, MPI_Comm c, MPI_Request *request) \
    { \
        return PMPI_##name(pending = to, n, type, from, tag, c, request); \
    }
#define BOTH const void *from, int m, MPI_Datatype sent, void *to, int n, TYPE

SPOIL(Recv, (void *to, int n, TYPE, int from, int tag, MPI_Comm c, MPI_Status *s), (to, n, type, from, tag, c, s))
SPOIL(Sendrecv_replace, (void *to, int n, TYPE, int d, int t, int f, int u, MPI_Comm c, MPI_Status *s),
      (to, n, type, d, t, f, u, c, s))
SPOIL(Bcast, (void *to, int n, TYPE, int root, MPI_Comm c), (to, n, type, root, c))
SPOIL(Scatter, (BOTH, int root, MPI_Comm c), (from, m, sent, to, n, type, root, c))
SPOIL(Allgather, (BOTH, MPI_Comm c), (from, m, sent, to, n, type, c))
SPOIL(Alltoall, (BOTH, MPI_Comm c), (from, m, sent, to, n, type, c))
SPOIL(Allreduce, (const void *from, void *to, int n, TYPE, MPI_Op o, MPI_Comm c), (from, to, n, type, o, c))
SPOIL(Reduce_scatter_block, (const void *from, void *to, int n, TYPE, MPI_Op o, MPI_Comm c), (from, to, n, type, o, c))
SPOIL_LATER(Irecv)
SPOIL_LATER(Recv_init)

int MPI_Waitall(int count, MPI_Request *requests, MPI_Status *statuses)
{
    return spoil(pending, 1001, PMPI_Waitall(count, requests, statuses));
}

int MPI_Alltoallv(const void *from, const int *m, const int *starts, MPI_Datatype sent, void *to, const int *n,
                  const int *places, TYPE, MPI_Comm c)
{
    return spoil(to, n[0], PMPI_Alltoallv(from, m, starts, sent, to, n, places, type, c));
}
