// Vector operation: a thread for each element.
#include "gpu.h"

#include "../shared/vector_operation.h"

static __global__ void add_elements(int n, const real *a, const real *b, real *c)
{
    int i = thread_number();
    if (i < n)
        c[i] = a[i] + b[i];
}

static void compute(const Problem *p)
{
    OnGpu<real> step(p->step, p->n), buffers[2] = {{p->buffers[0], (size_t)p->n}, {p->buffers[1], (size_t)p->n}};
    for (int pass = 0; pass < PASSES; pass++)
        launch(add_elements, p->n, p->n, buffers[pass % 2].items, step.items, buffers[1 - pass % 2].items);
    buffers[PASSES % 2].copy_to(p->buffers[PASSES % 2]);
}
