// N-body: tasks that read the positions accelerate the bodies, and one that writes them follows.
#include "../shared/nbody.h"

static void compute(const Problem *p)
{
    int pieces = pieces_for_tasks(p->n);
#pragma omp parallel
#pragma omp single
    for (int step = 0; step < STEPS; step++) {
        for (int piece = 0; piece < pieces; piece++) {
            Interval bodies = interval_of(p->n, pieces, piece);
#pragma omp task depend(in : p->state[0])
            for (int i = bodies.start; i < bodies.end; i++)
                accelerate_body(p, i);
        }
#pragma omp task depend(inout : p->state[0])
        for (int i = 0; i < 3 * p->n; i++)
            drift_coordinate(p, i);
    }
}
