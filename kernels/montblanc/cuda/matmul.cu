// Dense matrix multiplication: a block for each tile of the product, through tiles in shared memory.
#include "gpu.h"

#include "../shared/matmul.h"

enum { TILE = 16 };
static_assert(TILE * TILE == THREADS, "a thread for each element of a tile");

static __global__ void multiply_tiles(int n, int tiles, const real *a, const real *b, real *c)
{
    __shared__ real a_tile[TILE][TILE], b_tile[TILE][TILE];
    int y = threadIdx.x / TILE, x = threadIdx.x % TILE;
    int i = blockIdx.x / tiles * TILE + y, j = blockIdx.x % tiles * TILE + x;
    real sum = 0;
    // Threads beyond the edge load zeros, which change no sum, and keep to the barriers.
    for (int start = 0; start < n; start += TILE) {
        a_tile[y][x] = i < n && start + x < n ? a[i * n + start + x] : 0;
        b_tile[y][x] = j < n && start + y < n ? b[(start + y) * n + j] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        __syncthreads();
    }
    if (i < n && j < n)
        c[i * n + j] = sum;
}

static void compute(const Problem *p)
{
    int n = p->n, tiles = (n + TILE - 1) / TILE;
    OnGpu<real> a(p->a, n * n), b(p->b, n * n), c(n * n);
    launch(multiply_tiles, tiles * tiles * THREADS, n, tiles, a.items, b.items, c.items);
    c.copy_to(p->c);
}
