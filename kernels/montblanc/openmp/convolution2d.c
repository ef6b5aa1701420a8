// 2D convolution: each thread filters its own interval of rows.
#include "../shared/convolution2d.h"
#include "sweeps.h"

static void compute(const Problem *p)
{
    sweep_own_intervals(p, p->n, PASSES);
}
