// What every MPI program shares: its arguments, its clock and its result.
#ifndef CTCC_MPI_HARNESS_H
#define CTCC_MPI_HARNESS_H

#include "../harness.h"
#include <mpi.h>

#define WORLD MPI_COMM_WORLD
#define WARM_STEPS (1 + steps / 8)
#define LARGEST_MESSAGE (16 << 20)
#define MOST_WORK 100000

static int rank, ranks, steps;
static double seconds;
static int in_suite; // which has started MPI, and runs other programs afterwards
static void *allocations[16];
static int allocated;

#undef ALLOCATE
#define ALLOCATE(type, count) ((type *)allocate_until_finish((count), sizeof(type)))

static inline void *allocate_until_finish(size_t count, size_t item_bytes)
{
    return allocations[allocated++] = allocate_zeroed(count, item_bytes);
}

static inline long whole_number(const char *text, long largest)
{
    char *end;
    long number = strtol(text, &end, 10);
    return *end || number > largest ? 0 : number;
}

// Gives the items in a message. `effort` is the cost of a step, in exchanges of one message.
static inline int start(int argc, char **argv, size_t item_bytes, int effort)
{
    MPI_Initialized(&in_suite);
    if (!in_suite)
        MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    long bytes = argc > 1 ? whole_number(argv[1], LARGEST_MESSAGE) : 8192;
    long work = argc > 2 ? whole_number(argv[2], MOST_WORK) : 100;
    if (argc > 3 || bytes < 1 || work < 1 || ranks < 2) {
        if (rank == 0)
            fprintf(stderr, "%s needs two ranks or more, and takes the bytes in a message (1 to %d) "
                    "and the megabytes of work (1 to %d)\n", argv[0], LARGEST_MESSAGE, MOST_WORK);
        MPI_Finalize();
        exit(2);
    }
    // Starting a message costs about as much as copying 3000 bytes.
    steps = 4 + work * 1000000 / (bytes + 3000) / effort;
    seconds = 0;
    return (int)((bytes + item_bytes - 1) / item_bytes);
}

// The condition of the main loop. The first eighth is not timed: it sets up connections and touches buffers.
static inline int running(int step)
{
    if (step == WARM_STEPS || step == steps) {
        MPI_Barrier(WORLD);
        seconds = MPI_Wtime() - seconds;
    }
    return step < steps;
}

static inline int ring_neighbour(int offset)
{
    return (rank + ranks + offset) % ranks;
}

static inline int line_neighbour(int offset)
{
    return rank + offset >= 0 && rank + offset < ranks ? rank + offset : MPI_PROC_NULL;
}

// Input that any rank can recompute: item `index` of stream `stream`.
static inline uint32_t bits_at(int stream, long index)
{
    uint64_t state = (uint64_t)stream << 32 ^ (uint64_t)index;
    uint32_t high = next_bits(&state);
    state ^= high;
    return next_bits(&state);
}

static inline double real_at(int stream, long index)
{
    return (bits_at(stream, index) >> 8) / 16777216.0;
}

static inline double sum_over_ranks(double mine)
{
    double all;
    MPI_Allreduce(&mine, &all, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    return all;
}

// Prints a checksum over every rank's result, and the time of the main loop.
static inline int finish(const void *result, size_t bytes)
{
    uint64_t mine = checksum(rank, result, bytes), all;
    MPI_Reduce(&mine, &all, 1, MPI_UINT64_T, MPI_BXOR, 0, WORLD);
    if (rank == 0) {
        print_checksum(all);
        printf("time %.6f s\n", seconds);
    }
    while (allocated)
        free(allocations[--allocated]);
    return in_suite ? 0 : MPI_Finalize();
}

#endif
