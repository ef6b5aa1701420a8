/* Blocked LU with partial pivoting. Nearly all its work is products, which the table plans. */
#include "internal.h"

#include <float.h>
#include <tgmath.h>

#define LEAF 8   /* columns that are factored, and rows that are solved, without a product */
#define CHUNK 96 /* columns that are swapped and then solved while they are in the cache */
#define SMALLEST (REAL_BYTES == 4 ? FLT_MIN : DBL_MIN)

/* C -= A B */
static void subtract(extent m, extent n, extent k, const real *a, const real *b, real *c, extent ld) {
  NAME(multiply)(&(struct product){m, n, k, {a, 1, ld}, {b, 1, ld}, c, ld, -1, 1});
}

static void swap_rows(extent n, real *a, extent ld, const int *pivots, extent first, extent end) {
  for (real *column = a; column < a + n * ld; column += ld)
    for (extent i = first; i < end; i++) {
      real kept = column[i];
      column[i] = column[pivots[i]], column[pivots[i]] = kept;
    }
}

INLINE void substitute(const extent m, extent n, const real *restrict l, real *restrict b, extent ld) {
  for (extent j = 0; j < n; j++, b += ld)
    for (extent i = 1; i < m; i++) {
      real x = b[i];
      for (extent p = 0; p < i; p++) x -= l[i + p * ld] * b[p];
      b[i] = x;
    }
}

static extent half_of(extent size) { return parts_of(size / 2, LEAF) * LEAF; }

/* B = inverse(L) B, for a lower triangle with ones on its diagonal. */
static void solve(extent m, extent n, const real *l, real *b, extent ld) {
  if (m == LEAF) substitute(LEAF, n, l, b, ld);
  else if (m < LEAF) substitute(m, n, l, b, ld);
  else {
    const extent top = half_of(m);
    solve(top, n, l, b, ld);
    subtract(m - top, n, top, l + top, b, b + top, ld);
    solve(m - top, n, l + top + top * ld, b + top, ld);
  }
}

/* Turns the panel's rows, in n columns to its right, into rows of U. */
static void finish_rows(extent n, const real *panel, real *a, extent ld, const int *pivots, extent first, extent end) {
  swap_rows(n, a, ld, pivots, first, end);
  solve(end - first, n, panel, a + first, ld);
}

static void factor_leaf(extent m, extent n, real *a, extent ld, int *pivots) {
  for (extent j = 0; j < n; j++) {
    real *restrict column = a + j * ld, largest = 0;
    pivots[j] = j;
    for (extent i = j; i < m; i++)
      if (__builtin_expect(fabs(column[i]) > largest, 0)) largest = fabs(column[i]), pivots[j] = i;
    swap_rows(n, a, ld, pivots, j, j + 1);
    const real pivot = column[j];
    if (largest >= SMALLEST)
      for (extent i = j + 1; i < m; i++) column[i] *= 1 / pivot;
    else if (pivot != 0) /* its reciprocal would overflow */
      for (extent i = j + 1; i < m; i++) column[i] /= pivot;
    for (extent later = j + 1; later < n; later++) {
      real *restrict other = a + later * ld;
      const real factor = other[j];
      for (extent i = j + 1; i < m; i++) other[i] -= factor * column[i];
    }
  }
}

/* Pivots count from 0 here. A panel is factored in the same way, as two halves. */
static void factor(extent m, extent n, real *a, extent ld, int *pivots, extent block) {
  const extent steps = least(m, n);
  const int threads = n > 2 * CHUNK ? least(ctcc_usable_threads(), NAME(plan_for)(m, n, block)->threads) : 1;
  for (extent j = 0; j < steps; j += block) {
    const extent width = least(block, steps - j), next = j + width;
    real *panel = a + j + j * ld;
    if (width <= LEAF) factor_leaf(m - j, width, panel, ld, pivots + j);
    else factor(m - j, width, panel, ld, pivots + j, half_of(width));
    for (extent i = j; i < next; i++) pivots[i] += j;
    if (threads > 1) {
#pragma omp parallel for num_threads(threads)
      for (extent first = next; first < n; first += CHUNK)
        finish_rows(least(CHUNK, n - first), panel, a + first * ld, ld, pivots, j, next);
    } else { /* not a region of one thread: inside that, libgomp starts new threads for every product */
      for (extent first = next; first < n; first += CHUNK)
        finish_rows(least(CHUNK, n - first), panel, a + first * ld, ld, pivots, j, next);
    }
    subtract(m - next, n - next, width, panel + width, panel + width * ld, panel + width + width * ld, ld);
  }
  /* L's rows are swapped last, so that each column is visited once. */
#pragma omp parallel for num_threads(threads) if (threads > 1) schedule(static, 1)
  for (extent j = 0; j < steps - block; j += block)
    swap_rows(block, a + j * ld, ld, pivots, j + block, steps);
}

int NAME(getrf)(int m, int n, real *a, int lda, int *pivots) {
  if (m < 0 || n < 0 || lda < most(1, m)) return m < 0 ? -1 : n < 0 ? -2 : -4;
  const int steps = least(m, n);
  const struct lu_choice *nearest = NAME(table).lu;
  for (const struct lu_choice *choice = nearest; choice->n; choice++)
    if (distance(steps, choice->n) < distance(steps, nearest->n)) nearest = choice;
  factor(m, n, a, lda, pivots, nearest->block);
  int singular = 0;
  for (extent i = steps; i-- > 0;) {
    pivots[i]++;
    if (a[i + i * lda] == 0) singular = i + 1;
  }
  return singular;
}
