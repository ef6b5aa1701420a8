// Reduction: a thread for each block of values. A tree would be faster, but would round differently.
#include "gpu.h"

#include "../shared/reduction.h"

static __global__ void sum_blocks(Problem p, int pass)
{
    int block = thread_number();
    if (block >= p.blocks)
        return;
    if (p.changes[pass].at / BLOCK == block)
        p.values[p.changes[pass].at] = p.changes[pass].value;
    sum_block(&p, block);
}

static __global__ void add_partials(Problem p, int pass)
{
    if (thread_number() == 0)
        p.totals[pass] = add_in_order(0, p.partials, between(0, p.blocks));
}

static void compute(const Problem *p)
{
    OnGpu<real> values(p->values, p->n), partials(p->blocks), totals(PASSES);
    OnGpu<Change> changes(p->changes, PASSES);
    Problem on_gpu = {p->n, p->blocks, values.items, partials.items, totals.items, changes.items};
    for (int pass = 0; pass < PASSES; pass++) {
        launch(sum_blocks, p->blocks, on_gpu, pass);
        launch(add_partials, 1, on_gpu, pass);
    }
    totals.copy_to(p->totals);
}
