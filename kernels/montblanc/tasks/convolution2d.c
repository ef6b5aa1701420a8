// 2D convolution: a band of rows depends on the bands beside it.
#include "../shared/convolution2d.h"
#include "sweeps.h"

static void compute(const Problem *p)
{
    sweep_in_tasks(p, p->n, RADIUS, PASSES);
}
