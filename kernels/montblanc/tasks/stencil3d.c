// 3D stencil: a slab of at least one plane depends on the slabs beside it.
#include "../shared/stencil3d.h"
#include "sweeps.h"

static void compute(const Problem *p)
{
    sweep_in_tasks(p, p->n * p->n, p->n, STEPS);
}
