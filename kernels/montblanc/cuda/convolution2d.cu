// 2D convolution: a thread for each point inside the border.
#include "gpu.h"

#include "../shared/convolution2d.h"

static __global__ void filter_points(int n, const real *__restrict__ in, const real *__restrict__ weights, real *out)
{
    int point = thread_number(), width = n + 2 * RADIUS;
    int y = point / n + RADIUS, x = point % n + RADIUS;
    if (point < n * n)
        out[y * width + x] = weighted_sum(width, in, weights, y, x);
}

static void compute(const Problem *p)
{
    int n = p->n;
    size_t points = p->width * p->width;
    OnGpu<real> weights(p->weights, SPAN * SPAN), buffers[2] = {{p->buffers[0], points}, {p->buffers[1], points}};
    for (int pass = 0; pass < PASSES; pass++)
        launch(filter_points, n * n, n, buffers[pass % 2].items, weights.items, buffers[1 - pass % 2].items);
    buffers[PASSES % 2].copy_to(p->buffers[PASSES % 2]);
}
