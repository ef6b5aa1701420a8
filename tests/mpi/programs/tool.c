// Another PMPI tool, which leaves a file to show that it was called.
#include <mpi.h>
#include <stdio.h>

int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op operation, MPI_Comm ranks)
{
    fclose(fopen("tool-was-called", "w"));
    return PMPI_Allreduce(from, to, count, type, operation, ranks);
}
