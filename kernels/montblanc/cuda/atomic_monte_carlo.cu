// Atomic Monte Carlo: a thread for each chain, running the serial program's own functions.
#define SERIAL_FUNCTIONS_ON_GPU
#include "gpu.h"

#include "../shared/atomic_monte_carlo.h"

static __global__ void run_chains(int n, Chain *chains)
{
    int c = thread_number();
    if (c < n) {
        Chain chain = chains[c];
        start_chain(&chain);
        run_chain(&chain);
        chains[c] = chain;
    }
}

static void compute(const Problem *p)
{
    OnGpu<Chain> chains(p->chains, p->n);
    launch(run_chains, p->n, p->n, chains.items);
    chains.copy_to(p->chains);
}
