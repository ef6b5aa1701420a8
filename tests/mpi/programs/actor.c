// Does what its first argument says, with the number in its second.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
static char out[1 << 20], in[1 << 20];

static void keep_first(void *from, void *to, int *count, MPI_Datatype *type)
{
    memcpy(to, from, *count * sizeof(int));
}

// With each argument that the standard calls insignificant made invalid.
static void call_everything(int rank, int other)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int counts[2] = {30, 30}, starts[2] = {0, 30};
    MPI_Datatype none = MPI_DATATYPE_NULL;
    MPI_Sendrecv(out, 250, MPI_INT, other, 0, in, 250, MPI_INT, other, 0, WORLD, statuses);
    MPI_Send(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Irecv(in, 700, MPI_CHAR, other, 0, WORLD, &requests[0]);
    MPI_Isend(out, 700, MPI_CHAR, other, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    MPI_Recv_init(in, 50, MPI_DOUBLE, other, 0, WORLD, &requests[0]);
    MPI_Send_init(out, 50, MPI_DOUBLE, other, 0, WORLD, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, statuses);
    MPI_Gather(rank ? out : MPI_IN_PLACE, 5, rank ? MPI_INT : none, in, 5, rank ? none : MPI_INT, 0, WORLD);
    MPI_Scatter(out, 6, rank ? none : MPI_INT, rank ? in : MPI_IN_PLACE, 6, rank ? MPI_INT : none, 0, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 7, none, in, 7, MPI_INT, WORLD);
    MPI_Alltoallv(out, counts, starts, MPI_INT, in, counts, starts, MPI_INT, WORLD);
    MPI_Ibcast(out, 9, MPI_SHORT, 1, WORLD, requests);
    MPI_Wait(requests, statuses);
    MPI_Allreduce(out, in, 3, MPI_INT, MPI_SUM, WORLD);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (MPI_Bsend(out, 1, none, other, 0, WORLD) == MPI_SUCCESS)
        abort();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, number = argc > 2 ? atoi(argv[2]) : 0;
    MPI_Comm_rank(WORLD, &rank);
    int other = rank ^ 1;
    if (!strcmp(argv[1], "everything")) {
        call_everything(rank, other);
    } else if (!strcmp(argv[1], "sum")) { // integers, and once in the middle as many doubles as asked
        for (int i = 0; i < 3000; i++)
            MPI_Allreduce(out, in, i == 2000 ? number : 1, i == 2000 ? MPI_DOUBLE : MPI_INT, MPI_SUM, MPI_COMM_SELF);
    } else if (!strcmp(argv[1], "phases")) { // as many quick calls as asked, and then as many large ones
        for (int i = 0; i < 2 * number; i++)
            MPI_Bcast(out, i < number ? 1 : 1 << 16, MPI_CHAR, 0, i < number ? MPI_COMM_SELF : WORLD);
    } else if (!strcmp(argv[1], "own-operation")) {
        MPI_Op operation;
        MPI_Op_create(keep_first, 0, &operation);
        MPI_Allreduce(out, in, 1, MPI_INT, operation, WORLD);
    } else if (!strcmp(argv[1], "sloppy")) { // deadlocks unless the send is buffered
        MPI_Send(out, number, MPI_CHAR, other, 0, WORLD);
        MPI_Recv(in, number, MPI_CHAR, other, 0, WORLD, MPI_STATUS_IGNORE);
    } else if (!strcmp(argv[1], "echo")) {
        MPI_Sendrecv(out, number, MPI_CHAR, other, 0, in, number, MPI_CHAR, other, 0, WORLD, MPI_STATUS_IGNORE);
        for (int letter; rank == 0 && (letter = getchar()) != EOF;)
            putchar(letter);
        const char *name = getenv("WATCHED");
        if (rank == 0 && name)
            printf("%s=%s\n", name, getenv(name) ? getenv(name) : "");
    } else if (!strcmp(argv[1], "fail") || !strcmp(argv[1], "hang")) {
        if (!fork())
            setsid(), closefrom(1), execlp("sh", "sh", "-c", "sleep 60; :", argv[0], NULL);
        MPI_Barrier(WORLD);
        if (rank == 0)
            fclose(fopen("started", "w"));
        else if (argv[1][0] == 'f')
            usleep(200000), abort();
        else
            sleep(60);
    }
    return MPI_Finalize();
}
