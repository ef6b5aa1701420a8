// Vector operation: an item is an element.
#define SERIAL_PROGRAM "../vector_operation.c"
#define USUAL_SIZE 40000
#define LARGEST_SIZE 100000000
#include "program.h"

struct Problem {
    int n;
    real *step, *buffers[2];
};

static inline void advance(const Problem *p, int pass, Interval part)
{
    int at = part.start;
    add(part.end - at, p->buffers[pass % 2] + at, p->step + at, p->buffers[1 - pass % 2] + at);
}

static void fill(const Problem *p, Interval part)
{
    uint64_t stream = stream_after(2 * part.start);
    for (int i = part.start; i < part.end; i++) {
        p->buffers[0][i] = p->buffers[1][i] = (real)draw_below(&stream, 4096) / 4096;
        p->step[i] = (real)draw_below(&stream, 4096) / 4096;
    }
}

static void run(int n)
{
    real *memory = ALLOCATE(real, 3 * n);
    Problem p = {n, memory, {memory + n, memory + 2 * n}};
    place_memory(&p, n, fill);
    compute_timed(&p);
    report_exactly(p.buffers[PASSES % 2], n * sizeof(real));
    free(memory);
}
