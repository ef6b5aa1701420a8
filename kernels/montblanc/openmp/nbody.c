// N-body: threads share the bodies.
#include "../shared/nbody.h"

static void compute(const Problem *p)
{
#pragma omp parallel
    for (int step = 0; step < STEPS; step++) {
#pragma omp for schedule(static)
        for (int i = 0; i < p->n; i++)
            accelerate_body(p, i);
#pragma omp for schedule(static)
        for (int i = 0; i < 3 * p->n; i++)
            drift_coordinate(p, i);
    }
}
