// Merge sort: a merge waits for its two halves. A range's first key stands for the range.
#include "../shared/merge_sort.h"

enum { RUN = 512 };

static void start_sorting(int n, real *keys, real *scratch)
{
    if (n <= RUN) {
#pragma omp task depend(inout : keys[0])
        sort(n, keys, scratch);
        return;
    }
    int middle = n / 2;
    start_sorting(middle, keys, scratch);
    start_sorting(n - middle, keys + middle, scratch + middle);
#pragma omp task depend(inout : keys[0], keys[middle])
    {
        merge(keys, middle, n, scratch);
        memcpy(keys, scratch, n * sizeof *keys);
    }
}

static void compute(const Problem *p)
{
#pragma omp parallel
#pragma omp single
    for (int round = 0; round < ROUNDS; round++) {
        rotate_input(p, round);
        start_sorting(p->n, p->keys, p->scratch);
#pragma omp taskwait
    }
}
