// Merge sort: a kernel for each level of merging, in which a thread finds one key by bisection.
#include "gpu.h"

#include "../shared/merge_sort.h"

static __global__ void rotate_keys(int n, int cut, const real *input, real *keys)
{
    int i = thread_number();
    if (i < n)
        keys[i] = input[(i + cut) % n];
}

static __global__ void merge_level(int n, int width, const real *from, real *to)
{
    int i = thread_number();
    if (i < n)
        merge_part(n, width, from, to, between(i, i + 1));
}

static void compute(const Problem *p)
{
    int n = p->n;
    OnGpu<real> input(p->input, n), first(n), second(n);
    OnGpu<real> *sorted = &first, *spare = &second;
    for (int round = 0; round < ROUNDS; round++) {
        launch(rotate_keys, n, n, p->cuts[round], input.items, sorted->items);
        for (int width = 1; width < n; width *= 2) {
            launch(merge_level, n, n, width, sorted->items, spare->items);
            OnGpu<real> *merged = spare;
            spare = sorted;
            sorted = merged;
        }
    }
    sorted->copy_to(p->keys);
}
