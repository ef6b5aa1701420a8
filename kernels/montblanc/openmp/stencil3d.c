// 3D stencil: each thread updates its own interval of rows.
#include "../shared/stencil3d.h"
#include "sweeps.h"

static void compute(const Problem *p)
{
    sweep_own_intervals(p, p->n * p->n, STEPS);
}
