// 3D stencil: a thread for each point inside the border.
#include "gpu.h"

#include "../shared/stencil3d.h"

static __global__ void update_points(int n, const real *__restrict__ in, real *out)
{
    int point = thread_number();
    if (point < n * n * n) {
        int at = row_start(n, point / n) + 1 + point % n;
        out[at] = star(n + 2, in, at);
    }
}

static void compute(const Problem *p)
{
    int n = p->n;
    size_t points = p->points;
    OnGpu<real> buffers[2] = {{p->buffers[0], points}, {p->buffers[1], points}};
    for (int step = 0; step < STEPS; step++)
        launch(update_points, n * n * n, n, buffers[step % 2].items, buffers[1 - step % 2].items);
    buffers[STEPS % 2].copy_to(p->buffers[STEPS % 2]);
}
