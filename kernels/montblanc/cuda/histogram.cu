// Histogram: each block counts in shared memory, then adds its counts to the total.
#include "gpu.h"

#include "../shared/histogram.h"

enum { SAMPLES_PER_THREAD = 16 };

static __global__ void count_in_blocks(int n, const real *samples, int bins, int *counts)
{
    __shared__ int own[MOST_BINS];
    for (int bin = threadIdx.x; bin < bins; bin += THREADS)
        own[bin] = 0;
    __syncthreads();
    for (int i = thread_number(); i < n; i += gridDim.x * THREADS)
        atomicAdd(&own[bin_of(samples[i], bins)], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < bins; bin += THREADS)
        atomicAdd(&counts[bin], own[bin]);
}

static void compute(const Problem *p)
{
    OnGpu<real> samples(p->samples, p->n);
    OnGpu<int> counts(p->counts, ALL_COUNTS);
    int threads = (p->n + SAMPLES_PER_THREAD - 1) / SAMPLES_PER_THREAD;
    for (int bins = FEWEST_BINS; bins <= MOST_BINS; bins++)
        launch(count_in_blocks, threads, p->n, samples.items, bins, counts.items + bins * MOST_BINS);
    counts.copy_to(p->counts);
}
