// Atomic Monte Carlo: threads share the chains.
#include "../shared/atomic_monte_carlo.h"

static void compute(const Problem *p)
{
#pragma omp parallel for schedule(runtime)
    for (int c = 0; c < p->n; c++) {
        // A private copy, as neighbouring chains share cache lines.
        Chain chain = p->chains[c];
        start_chain(&chain);
        run_chain(&chain);
        p->chains[c] = chain;
    }
}
