// Histogram: threads count into private bins, which are then added.
#include "../shared/histogram.h"

static void compute(const Problem *p)
{
    int n = p->n;
    const real *samples = p->samples;
    for (int bins = FEWEST_BINS; bins <= MOST_BINS; bins++) {
        int *counts = p->counts + bins * MOST_BINS;
#pragma omp parallel for schedule(static) firstprivate(bins) reduction(+ : counts[:MOST_BINS])
        for (int i = 0; i < n; i++)
            counts[bin_of(samples[i], bins)]++;
    }
}
