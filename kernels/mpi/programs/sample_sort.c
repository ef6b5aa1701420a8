// Sample sort of 16-bit keys: splitters, an all-to-all of buckets, and a radix sort.
#include "../harness.h"

enum { SAMPLES = 8 };

static void radix_sort(uint16_t *keys, uint16_t *spare, int n)
{
    for (int shift = 0; shift < 16; shift += 8) {
        const uint16_t *from = shift ? spare : keys;
        uint16_t *to = shift ? keys : spare;
        int starts[257] = {0};
        for (int i = 0; i < n; i++)
            starts[(from[i] >> shift & 255) + 1]++;
        for (int digit = 0; digit < 256; digit++)
            starts[digit + 1] += starts[digit];
        for (int i = 0; i < n; i++)
            to[starts[from[i] >> shift & 255]++] = from[i];
    }
}

static double sum_of(const uint16_t *keys, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += keys[i];
    return sum_over_ranks(sum);
}

int main(int argc, char **argv)
{
    int n = start(argc, argv, sizeof(uint16_t), 20) * ranks, held = 0;
    size_t room = (size_t)ranks * (n + SAMPLES);
    uint16_t *keys = ALLOCATE(uint16_t, n), *sorted = ALLOCATE(uint16_t, room), *spare = ALLOCATE(uint16_t, room);
    uint16_t *samples = ALLOCATE(uint16_t, SAMPLES * ranks), mine[SAMPLES];
    int *sent = ALLOCATE(int, 4 * ranks), *from = sent + ranks, *received = from + ranks, *to = received + ranks;
    for (int i = 0; i < n; i++)
        keys[i] = bits_at(rank, i) >> 16;
    double sum = sum_of(keys, n);

    for (int step = 0; running(step); step++) {
        radix_sort(keys, spare, n);
        for (int i = 0; i < SAMPLES; i++)
            mine[i] = keys[(long)i * n / SAMPLES];
        MPI_Allgather(mine, SAMPLES, MPI_UINT16_T, samples, SAMPLES, MPI_UINT16_T, WORLD);
        radix_sort(samples, spare, SAMPLES * ranks);
        for (int bucket = 0, i = 0; bucket < ranks; bucket++) {
            from[bucket] = i;
            while (i < n && (bucket == ranks - 1 || keys[i] < samples[SAMPLES * (bucket + 1)]))
                i++;
            sent[bucket] = i - from[bucket];
        }
        MPI_Alltoall(sent, 1, MPI_INT, received, 1, MPI_INT, WORLD);
        held = 0;
        for (int source = 0; source < ranks; held += received[source++])
            to[source] = held;
        MPI_Alltoallv(keys, sent, from, MPI_UINT16_T, sorted, received, to, MPI_UINT16_T, WORLD);
        radix_sort(sorted, spare, held);
    }

    int largest = held ? sorted[held - 1] : 0, before = 0;
    MPI_Exscan(&largest, &before, 1, MPI_INT, MPI_MAX, WORLD);
    for (int i = 0; i < held; i++)
        check(sorted[i] >= (i ? sorted[i - 1] : rank ? before : 0), "the keys ascend across the ranks");
    check(sum_of(sorted, held) == sum, "no key is lost");
    return finish(sorted, held * sizeof *sorted);
}
