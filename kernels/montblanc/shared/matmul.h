// Dense matrix multiplication: every element adds its terms in the serial order.
#define SERIAL_PROGRAM "../matmul.c"
#define USUAL_SIZE 325
#define LARGEST_SIZE 10000
#include "program.h"

struct Problem {
    int n;
    real *a, *b, *c;
};

static inline void add_products(const Problem *p, Interval rows, Interval columns, Interval terms)
{
    int n = p->n;
    const real *a = p->a, *b = p->b;
    real *c = p->c;
    for (int i = rows.start; i < rows.end; i++)
        for (int j = columns.start; j < columns.end; j++)
            for (int k = terms.start; k < terms.end; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

static void run(int n)
{
    Problem p = {n, ALLOCATE(real, n * n), ALLOCATE(real, n * n), ALLOCATE(real, n * n)};
    uint64_t stream = stream_after(0);
    for (int i = 0; i < n * n; i++) {
        p.a[i] = draw_real(&stream);
        p.b[i] = draw_real(&stream);
    }
    compute_timed(&p);
    report_within(8 * sqrt(n), p.c, n * n);
    free(p.a);
    free(p.b);
    free(p.c);
}
