// Histogram: one row of counts for each number of bins.
#define SERIAL_PROGRAM "../histogram.c"
#define USUAL_SIZE 70000
#define LARGEST_SIZE 100000000
#include "program.h"

enum { ALL_COUNTS = (MOST_BINS + 1) * MOST_BINS };

struct Problem {
    int n;
    real *samples;
    int *counts;
};

static inline ANYWHERE int bin_of(real sample, int bins)
{
    return smaller((int)(sample * bins), bins - 1);
}

static void run(int n)
{
    Problem p = {n, ALLOCATE(real, n), ALLOCATE(int, ALL_COUNTS)};
    uint64_t stream = stream_after(0);
    for (int i = 0; i < n; i++) {
        real first = draw_real(&stream);
        p.samples[i] = (first + draw_real(&stream)) / 2;
    }
    compute_timed(&p);
    for (int bins = FEWEST_BINS; bins <= MOST_BINS; bins++)
        report_exactly(p.counts + bins * MOST_BINS, bins * sizeof(int));
    free(p.samples);
    free(p.counts);
}
