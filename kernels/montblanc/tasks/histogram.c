// Histogram: one task counts a piece of the samples, and another adds those counts to the total.
#include "../shared/histogram.h"
#include "backlog.h"

static void compute(const Problem *p)
{
    int pieces = pieces_for_tasks(p->n);
    int *partials = ALLOCATE(int, pieces * MOST_BINS);
#pragma omp parallel
#pragma omp single
    for (int bins = FEWEST_BINS; bins <= MOST_BINS; bins++) {
        for (int piece = 0; piece < pieces; piece++) {
            Interval part = interval_of(p->n, pieces, piece);
            int *partial = partials + piece * MOST_BINS, *counts = p->counts + bins * MOST_BINS;
#pragma omp task depend(out : partial[0])
            count_samples(part.end - part.start, p->samples + part.start, bins, partial);
#pragma omp task depend(in : partial[0]) depend(inout : counts[0])
            for (int bin = 0; bin < bins; bin++)
                counts[bin] += partial[bin];
        }
        limit_backlog(bins);
    }
    free(partials);
}
