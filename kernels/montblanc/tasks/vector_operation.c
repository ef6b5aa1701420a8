// Vector operation: a piece depends only on its own last pass.
#include "../shared/vector_operation.h"
#include "sweeps.h"

static void compute(const Problem *p)
{
    sweep_in_tasks(p, p->n, 0, PASSES);
}
