/* What the library's files share. All but runtime.c are compiled once for each REAL_BYTES, 4 and 8. */
#ifndef CTCC_INTERNAL_H
#define CTCC_INTERNAL_H

#include <stddef.h>

#pragma GCC visibility push(default)
#include "ctcc_gemm.h"
#pragma GCC visibility pop

#if REAL_BYTES == 4
typedef float real;
#define NAME(name) ctcc_s##name
#define CBLAS_GEMM cblas_sgemm
#else
typedef double real;
#define NAME(name) ctcc_d##name
#define CBLAS_GEMM cblas_dgemm
#endif

#define QUOTE_(words) #words
#define QUOTE(words) QUOTE_(words)
#define INLINE static inline __attribute__((always_inline))
#define MOST_GPUS 8

typedef ptrdiff_t extent;

INLINE extent least(extent a, extent b) { return a < b ? a : b; }
INLINE extent most(extent a, extent b) { return a > b ? a : b; }
INLINE extent parts_of(extent whole, extent part) { return (whole + part - 1) / part; }

/* Element (i, j) is at[i * down + j * across]. One of the two steps is 1. */
struct matrix {
  const real *at;
  extent down, across;
};

/* C = alpha A B + beta C, where C is column-major. */
struct product {
  extent m, n, k;
  struct matrix a, b;
  real *c;
  extent ldc;
  real alpha, beta;
};

INLINE struct matrix from(struct matrix whole, extent row, extent column) {
  whole.at += row * whole.down + column * whole.across;
  return whole;
}

/* The product that gives these rows and columns of C. */
INLINE struct product part_of(const struct product *whole, extent row, extent rows, extent column,
                              extent columns) {
  return (struct product){rows,
                          columns,
                          whole->k,
                          from(whole->a, row, 0),
                          from(whole->b, 0, column),
                          whole->c + row + column * whole->ldc,
                          whole->ldc,
                          whole->alpha,
                          whole->beta};
}

/* One build of kernel.c. Each mr rows of A lie `a_panel` after the last, and each nr columns of B `b_panel`.
 */
struct kernel {
  int mr, nr;
  void (*pack_a)(struct matrix a, extent m, extent k, real *to);
  void (*pack_b)(struct matrix b, extent k, extent n, real *to);
  void (*multiply)(const struct product *block, extent a_panel, extent b_panel);
};

/* In the order of the knobs' values. */
enum packing { PACK_NONE, PACK_A, PACK_BOTH };
enum partition { BY_ROWS, BY_GRID, BY_COLUMNS };

/* How to multiply matrices of about this shape. */
struct plan {
  int m, n, k;
  const struct kernel *kernel;
  int packing, mc, kc, nc;
  int threads, partition, pieces;  /* pieces for each thread */
  int gpu, gpu_weights[MOST_GPUS]; /* the percentage of columns for the GPUs, and how they divide it */
  double core_gflops, node_gflops;
};

struct fixed_shape {
  int m, n, k;
  void (*multiply)(const struct product *);
};

struct lu_choice {
  int n, block;
};

struct summa_choice {
  int ranks, n, grid_rows, panel;
  double balance;
};

/* Each list ends with a row of zeros. `plans` and `lu` have at least one other. */
struct table {
  struct plan *plans;
  const struct fixed_shape *fixed;
  struct lu_choice *lu;
  const struct summa_choice *summa;
  int strassen_cutoff;
};

extern struct table NAME(table);

/* Any product, as the table says. */
void NAME(multiply)(const struct product *product);
const struct plan *NAME(plan_for)(extent m, extent n, extent k);

/* These need positive sizes. */
void NAME(direct)(const struct product *product);
void NAME(on_cores)(const struct product *product, const struct plan *plan);
void NAME(with_gpus)(const struct product *product, const struct plan *plan);
int NAME(on_gpu)(const struct product *product, int device); /* 0 if it failed and left C as it was */

/* to = x + sign y, where `to` may be x. */
void NAME(add)(extent m, extent n, struct matrix x, real sign, struct matrix y, real *to, extent ld);

/* For free(). In huge pages, which fault in quickly, and in which a block cannot evict itself from L2. */
void *ctcc_allocate(size_t bytes);
/* This thread's own memory, aligned and kept between calls. NULL if there is not enough. */
void *ctcc_workspace(size_t bytes);
int ctcc_usable_threads(void);

/* About log2(a / b), without its sign. */
INLINE float distance(float a, float b) {
  union {
    float value;
    int bits;
  } x = {a}, y = {b};
  return (float)__builtin_abs(x.bits - y.bits) / (1 << 23);
}

#endif
