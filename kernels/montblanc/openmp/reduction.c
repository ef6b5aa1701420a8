// Reduction: threads share the blocks. A reduction clause would round differently for each thread count.
#include "../shared/reduction.h"

static void compute(const Problem *p)
{
    for (int pass = 0; pass < PASSES; pass++) {
        p->values[p->changes[pass].at] = p->changes[pass].value;
#pragma omp parallel for schedule(static)
        for (int block = 0; block < p->blocks; block++)
            sum_block(p, block);
        p->totals[pass] = add_in_order(0, p->partials, between(0, p->blocks));
    }
}
