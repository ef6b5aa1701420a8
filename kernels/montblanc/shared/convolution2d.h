// 2D convolution: an item is a row inside the border.
#define SERIAL_PROGRAM "../convolution2d.c"
#define USUAL_SIZE 335
#define LARGEST_SIZE 10000
#include "program.h"

struct Problem {
    int n, width;
    real *weights, *buffers[2];
};

static inline ANYWHERE real weighted_sum(int width, const real *in, const real *weights, int y, int x)
{
    real sum = 0;
    for (int dy = 0; dy < SPAN; dy++)
        for (int dx = 0; dx < SPAN; dx++)
            sum += weights[dy * SPAN + dx] * in[(y + dy - RADIUS) * width + x + dx - RADIUS];
    return sum;
}

static inline void advance(const Problem *p, int pass, Interval rows)
{
    int width = p->width;
    const real *in = p->buffers[pass % 2], *weights = p->weights;
    real *out = p->buffers[1 - pass % 2];
    for (int y = rows.start + RADIUS; y < rows.end + RADIUS; y++)
        for (int x = RADIUS; x < width - RADIUS; x++)
            out[y * width + x] = weighted_sum(width, in, weights, y, x);
}

// The border goes with the first row and the last.
static int first_point(const Problem *p, int row)
{
    return p->width * (row == 0 ? 0 : row == p->n ? p->width : row + RADIUS);
}

static void fill(const Problem *p, Interval rows)
{
    int start = first_point(p, rows.start), end = first_point(p, rows.end);
    uint64_t stream = stream_after(SPAN * SPAN + start);
    for (int i = start; i < end; i++)
        p->buffers[0][i] = p->buffers[1][i] = draw_real(&stream);
}

static void run(int n)
{
    int width = n + 2 * RADIUS;
    real weights[SPAN * SPAN];
    uint64_t stream = stream_after(0);
    for (int i = 0; i < SPAN * SPAN; i++)
        weights[i] = 2 * draw_real(&stream) / (SPAN * SPAN);
    Problem p = {n, width, weights, {ALLOCATE(real, width * width), ALLOCATE(real, width * width)}};
    place_memory(&p, n, fill);
    compute_timed(&p);
    report_within(8 * PASSES, p.buffers[PASSES % 2], width * width);
    free(p.buffers[0]);
    free(p.buffers[1]);
}
