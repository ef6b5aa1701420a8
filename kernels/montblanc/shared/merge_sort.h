// Merge sort: each round sorts another rotation of the input into `keys`.
#define SERIAL_PROGRAM "../merge_sort.c"
#define USUAL_SIZE 80000
#define LARGEST_SIZE 100000000
#include "program.h"

struct Problem {
    int n, cuts[ROUNDS];
    real *input, *keys, *scratch;
};

static inline void rotate_input(const Problem *p, int round)
{
    int cut = p->cuts[round];
    memcpy(p->keys, p->input + cut, (p->n - cut) * sizeof(real));
    memcpy(p->keys + p->n - cut, p->input, cut * sizeof(real));
}

// `from` holds sorted runs of `width`. Writes `part`, which lies within one pair of runs, of that pair's merge.
// Bisection finds where the part starts in each run, so that many threads can share one merge.
static inline ANYWHERE void merge_part(int n, int width, const real *from, real *to, Interval part)
{
    int first = part.start - part.start % (2 * width);
    int middle = smaller(first + width, n), end = smaller(first + 2 * width, n);
    int left = part.start - smaller(part.start - first, end - middle), highest = smaller(part.start, middle);
    while (left < highest) {
        int probe = left + (highest - left) / 2;
        if (from[probe] <= from[middle + part.start - probe - 1])
            left = probe + 1;
        else
            highest = probe;
    }
    int right = middle + part.start - left;
    for (int out = part.start; out < part.end; out++) {
        if (right == end || (left < middle && from[left] <= from[right]))
            to[out] = from[left++];
        else
            to[out] = from[right++];
    }
}

static void run(int n)
{
    real *memory = ALLOCATE(real, 3 * n);
    Problem p = {n, {0}, memory, memory + n, memory + 2 * n};
    uint64_t stream = stream_after(0);
    for (int i = 0; i < n; i++)
        p.input[i] = draw_real(&stream);
    for (int round = 0; round < ROUNDS; round++)
        p.cuts[round] = draw_below(&stream, n);
    compute_timed(&p);
    // Before its result, the serial program hashes each key twice to check for a permutation.
    if (options.check)
        next_serial_result(2 * (n * sizeof(real)));
    report_exactly(p.keys, n * sizeof(real));
    free(memory);
}
