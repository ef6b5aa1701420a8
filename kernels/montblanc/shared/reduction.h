// Reduction: the serial program's blocks are summed apart, and their sums added in order.
#define SERIAL_PROGRAM "../reduction.c"
#define USUAL_SIZE 65536
#define LARGEST_SIZE 100000000
#include "program.h"

typedef struct {
    int at;
    real value;
} Change;

struct Problem {
    int n, blocks;
    real *values, *partials, *totals;
    Change *changes;
};

static inline ANYWHERE real add_in_order(real total, const real *terms, Interval part)
{
    for (int i = part.start; i < part.end; i++)
        total += terms[i];
    return total;
}

static inline ANYWHERE void sum_block(const Problem *p, int block)
{
    p->partials[block] = add_in_order(0, p->values, between(block * BLOCK, smaller((block + 1) * BLOCK, p->n)));
}

static void run(int n)
{
    int blocks = (n + BLOCK - 1) / BLOCK;
    real totals[PASSES] = {0};
    Change changes[PASSES];
    Problem p = {n, blocks, ALLOCATE(real, n), ALLOCATE(real, blocks), totals, changes};
    uint64_t stream = stream_after(0);
    for (int i = 0; i < n; i++)
        p.values[i] = draw_real(&stream);
    for (int pass = 0; pass < PASSES; pass++) {
        changes[pass].at = draw_below(&stream, n);
        changes[pass].value = draw_real(&stream);
    }
    compute_timed(&p);
    report_exactly(totals, sizeof totals);
    free(p.values);
    free(p.partials);
}
