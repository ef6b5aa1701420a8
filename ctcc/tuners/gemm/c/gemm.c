/* The CBLAS entry, and the choice of a path by shape. */
#include "internal.h"

/* Multiply-adds up to which looking up a plan and packing cost more than they save. */
#define SMALL (48 * 48 * 48)

const struct plan *NAME(plan_for)(extent m, extent n, extent k) {
  const struct plan *nearest = NAME(table).plans;
  float shortest = 1e9f;
  for (const struct plan *plan = nearest; plan->m; plan++) {
    float away = distance(m, plan->m) + distance(n, plan->n) + distance(k, plan->k);
    if (away < shortest) nearest = plan, shortest = away;
  }
  return nearest;
}

static void scale(const struct product *p) {
  for (extent j = 0; j < p->n && p->beta != 1; j++)
    for (real *c = p->c + j * p->ldc, *end = c + p->m; c < end; c++) *c = p->beta == 0 ? 0 : p->beta * *c;
}

static __attribute__((noinline)) void by_plan(const struct product *p) {
  const struct plan *plan = NAME(plan_for)(p->m, p->n, p->k);
#ifdef WITH_GPUS
  if (plan->gpu) {
    NAME(with_gpus)(p, plan);
    return;
  }
#endif
  NAME(on_cores)(p, plan);
}

INLINE void multiply(const struct product *p) {
  if (!p->m || !p->n) return;
  if (!p->k || p->alpha == 0) {
    scale(p);
    return;
  }
  for (const struct fixed_shape *shape = NAME(table).fixed; shape->m; shape++)
    if (shape->m == p->m && shape->n == p->n && shape->k == p->k && p->a.down == 1 && p->b.down == 1) {
      shape->multiply(p);
      return;
    }
  if (p->m * p->n <= SMALL && p->m * p->n * p->k <= SMALL) NAME(direct)(p);
  else by_plan(p);
}

void NAME(multiply)(const struct product *product) { multiply(product); }

INLINE int is_known(CBLAS_TRANSPOSE value) { return value >= CblasNoTrans && value <= CblasConjNoTrans; }

INLINE int transposes(CBLAS_TRANSPOSE value) { return value == CblasTrans || value == CblasConjTrans; }

INLINE struct matrix stored(const real *at, extent ld, int transposed) {
  return (struct matrix){at, transposed ? ld : 1, transposed ? 1 : ld};
}

void CBLAS_GEMM(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, int m, int n, int k,
                real alpha, const real *a, int lda, const real *b, int ldb, real beta, real *c, int ldc) {
  const int by_rows = layout == CblasRowMajor;
  const int a_turned = transposes(trans_a), b_turned = transposes(trans_b);
  /* As in OpenBLAS, an empty matrix may have a leading dimension of 0. The reference BLAS wants 1. */
  const int bad = !by_rows && layout != CblasColMajor   ? 1
                  : !is_known(trans_a)                  ? 2
                  : !is_known(trans_b)                  ? 3
                  : m < 0                               ? 4
                  : n < 0                               ? 5
                  : k < 0                               ? 6
                  : lda < (a_turned != by_rows ? k : m) ? 9
                  : ldb < (b_turned != by_rows ? n : k) ? 11
                  : ldc < (by_rows ? n : m)             ? 14
                                                        : 0;
  if (__builtin_expect(bad, 0)) {
    cblas_xerbla(bad, QUOTE(CBLAS_GEMM), "");
    return;
  }
  /* A row-major C is a column-major C' = B' A'. */
  struct product p = {m, n, k, stored(a, lda, a_turned), stored(b, ldb, b_turned), c, ldc, alpha, beta};
  if (by_rows) p.m = n, p.n = m, p.a = stored(b, ldb, b_turned), p.b = stored(a, lda, a_turned);
  multiply(&p);
}

ctcc_summa_settings NAME(summa_settings)(int ranks, int m, int n, int k) {
  const struct plan *plan = NAME(plan_for)(m, n, k);
  const int threads = ctcc_usable_threads();
  const double speed = threads < plan->threads ? threads * plan->core_gflops : plan->node_gflops;
  ctcc_summa_settings settings = {1, 256, 1, speed};
  for (int rows = 2; rows <= ranks / rows; rows++)
    if (ranks % rows == 0) settings.grid_rows = rows;
  float shortest = 1e9f;
  for (const struct summa_choice *choice = NAME(table).summa; choice->ranks; choice++) {
    float away = distance(m, choice->n) + distance(n, choice->n) + distance(k, choice->n);
    if (choice->ranks == ranks && away < shortest)
      settings = (ctcc_summa_settings){choice->grid_rows, choice->panel, choice->balance, speed},
      shortest = away;
  }
  return settings;
}
