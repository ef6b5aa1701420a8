// N-body: a thread for each body, then one for each coordinate.
#include "gpu.h"

#include "../shared/nbody.h"

static __global__ void accelerate_bodies(Problem p)
{
    if (thread_number() < p.n)
        accelerate_body(&p, thread_number());
}

static __global__ void drift_coordinates(Problem p)
{
    if (thread_number() < 3 * p.n)
        drift_coordinate(&p, thread_number());
}

static void compute(const Problem *p)
{
    OnGpu<real> mass(p->mass, p->n), state(p->state, 6 * p->n);
    Problem on_gpu = {p->n, mass.items, state.items};
    for (int step = 0; step < STEPS; step++) {
        launch(accelerate_bodies, p->n, on_gpu);
        launch(drift_coordinates, 3 * p->n, on_gpu);
    }
    state.copy_to(p->state);
}
