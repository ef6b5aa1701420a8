// Reduction: pieces are summed in any order, and the dependence on the total adds them in a fixed one.
#include "../shared/reduction.h"
#include "backlog.h"

static void compute(const Problem *p)
{
    int pieces = pieces_for_tasks(p->blocks);
#pragma omp parallel
#pragma omp single
    for (int pass = 0; pass < PASSES; pass++) {
        for (int piece = 0; piece < pieces; piece++) {
            Interval blocks = interval_of(p->blocks, pieces, piece);
            real *total = p->totals + pass;
#pragma omp task depend(inout : p->partials[blocks.start])
            {
                Change change = p->changes[pass];
                if (change.at / BLOCK >= blocks.start && change.at / BLOCK < blocks.end)
                    p->values[change.at] = change.value;
                for (int block = blocks.start; block < blocks.end; block++)
                    sum_block(p, block);
            }
#pragma omp task depend(in : p->partials[blocks.start]) depend(inout : total[0])
            *total = add_in_order(*total, p->partials, blocks);
        }
        limit_backlog(pass);
    }
}
