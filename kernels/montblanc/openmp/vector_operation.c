// Vector operation: each thread adds its own interval of elements.
#include "../shared/vector_operation.h"
#include "sweeps.h"

static void compute(const Problem *p)
{
    sweep_own_intervals(p, p->n, PASSES);
}
