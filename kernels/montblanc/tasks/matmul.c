// Dense matrix multiplication: a task adds one product of tiles, after the products before it.
#include "../shared/matmul.h"

enum { TILE = 64 };

static Interval tile_from(int start, int n)
{
    return between(start, smaller(start + TILE, n));
}

static void compute(const Problem *p)
{
    int n = p->n;
#pragma omp parallel
#pragma omp single
    for (int k = 0; k < n; k += TILE)
        for (int i = 0; i < n; i += TILE)
            for (int j = 0; j < n; j += TILE) {
#pragma omp task depend(inout : p->c[i * n + j])
                add_products(p, tile_from(i, n), tile_from(j, n), tile_from(k, n));
            }
}
