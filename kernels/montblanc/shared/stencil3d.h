// 3D stencil: an item is one of the n * n rows inside the border.
#define SERIAL_PROGRAM "../stencil3d.c"
#define USUAL_SIZE 60
#define LARGEST_SIZE 600
#include "program.h"

struct Problem {
    int n, side, points;
    real *buffers[2];
};

static inline ANYWHERE int row_start(int n, int row)
{
    return ((1 + row / n) * (n + 2) + 1 + row % n) * (n + 2);
}

static inline ANYWHERE real star(int side, const real *in, int at)
{
    int plane = side * side;
    real around = in[at - 1] + in[at + 1] + in[at - side] + in[at + side] + in[at - plane] + in[at + plane];
    return (real)0.7 * in[at] + (real)0.05 * around;
}

static inline void advance(const Problem *p, int step, Interval rows)
{
    int n = p->n, side = p->side;
    const real *in = p->buffers[step % 2];
    real *out = p->buffers[1 - step % 2];
    for (int row = rows.start; row < rows.end; row++) {
        int start = row_start(n, row);
        for (int at = start + 1; at <= start + n; at++)
            out[at] = star(side, in, at);
    }
}

// The border goes with the row before it, or with the first.
static int first_point(const Problem *p, int row)
{
    return row == 0 ? 0 : row == p->n * p->n ? p->points : row_start(p->n, row);
}

static void fill(const Problem *p, Interval rows)
{
    int start = first_point(p, rows.start), end = first_point(p, rows.end);
    uint64_t stream = stream_after(start);
    for (int i = start; i < end; i++)
        p->buffers[0][i] = p->buffers[1][i] = draw_real(&stream);
}

static void run(int n)
{
    int side = n + 2, points = side * side * side;
    Problem p = {n, side, points, {ALLOCATE(real, points), ALLOCATE(real, points)}};
    place_memory(&p, n * n, fill);
    compute_timed(&p);
    report_within(STEPS, p.buffers[STEPS % 2], points);
    free(p.buffers[0]);
    free(p.buffers[1]);
}
