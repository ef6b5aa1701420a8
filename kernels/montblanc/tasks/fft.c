// FFT: early stages stay within a piece; a task of a later stage waits for the two pieces that it joins.
#include "../shared/fft.h"

static void butterflies(const Problem *p, int stage, int number, int first, int count)
{
    for (int i = first; i < first + count; i++)
        butterfly(p, stage, direction_of(number), i);
}

static void start_transform(const Problem *p, int number, int piece_bits)
{
    int length = 1 << piece_bits;
    // Bit reversal reaches every piece; a taskloop waits for its tasks.
#pragma omp taskloop grainsize(length)
    for (size_t i = 0; i < (size_t)p->n; i++)
        swap_with_reversed(p, (int)i);

    for (int start = 0; start < p->n; start += length) {
#pragma omp task depend(inout : p->data[start])
        for (int stage = 0; stage < piece_bits; stage++)
            butterflies(p, stage, number, start / 2, length / 2);
    }
    for (int stage = piece_bits; stage < p->bits; stage++)
        for (int first = 0; first < p->n / 2; first += length) {
            int half = 1 << stage, start = 2 * first - first % half;
#pragma omp task depend(inout : p->data[start], p->data[start + half])
            butterflies(p, stage, number, first, length);
        }
    for (int start = 0; start < p->n; start += length) {
#pragma omp task depend(inout : p->data[start])
        for (int i = start; i < start + length; i++)
            finish_element(p, number, i);
    }
}

static void compute(const Problem *p)
{
    int piece_bits = p->bits;
    while (p->n >> piece_bits < pieces_for_tasks(p->n))
        piece_bits--;
#pragma omp parallel
#pragma omp single
    for (int number = 0; number < 2 * ROUND_TRIPS; number++) {
        start_transform(p, number, piece_bits);
#pragma omp taskwait
    }
}
