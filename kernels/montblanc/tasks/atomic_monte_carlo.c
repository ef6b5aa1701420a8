// Atomic Monte Carlo: one task starts a chain, and another runs it.
#include "../shared/atomic_monte_carlo.h"

static void compute(const Problem *p)
{
#pragma omp parallel
#pragma omp single
    for (int c = 0; c < p->n; c++) {
#pragma omp task depend(out : p->chains[c])
        start_chain(&p->chains[c]);
#pragma omp task depend(inout : p->chains[c])
        {
            // A private copy, as neighbouring chains share cache lines.
            Chain chain = p->chains[c];
            run_chain(&chain);
            p->chains[c] = chain;
        }
    }
}
