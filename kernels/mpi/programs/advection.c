// A field carried round a ring one row a step, through persistent requests.
#include "../harness.h"

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(double), 1);
    double *row = ALLOCATE(double, n), *inflow = ALLOCATE(double, n);
    for (int i = 0; i < n; i++)
        row[i] = real_at(rank, i);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Recv_init(inflow, n, MPI_DOUBLE, ring_neighbour(-1), 0, WORLD, &requests[0]);
    MPI_Send_init(row, n, MPI_DOUBLE, ring_neighbour(1), 0, WORLD, &requests[1]);

    for (int step = 0; running(step); step++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, statuses);
        for (int i = 0; i < n; i++)
            row[i] = inflow[i] + 0.25;
    }

    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    int origin = ring_neighbour(-(steps % ranks));
    for (int i = 0; i < n; i++)
        check(row[i] == real_at(origin, i) + 0.25 * steps, "each row came from upstream");
    return finish(row, n * sizeof *row);
}
