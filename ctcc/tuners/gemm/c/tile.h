/* The micro-kernel. Called with constant `vectors` and `columns`, it unrolls into one that keeps a tile of C
 * in registers. Every path of the library multiplies through it. */
#ifndef CTCC_TILE_H
#define CTCC_TILE_H

#include "vector.h"

#ifndef UNROLL
#define UNROLL 1
#endif
#ifndef PREFETCH
#define PREFETCH 0 /* how many columns ahead to ask for A */
#endif

#define LINE (64 / REAL_BYTES)
#define PRAGMA(words) _Pragma(QUOTE(words))
#ifdef __clang__
#define EACH(index, count)        \
  PRAGMA(clang loop unroll(full)) \
  for (int index = 0; index < (count); index++)
#else
#define EACH(index, count) \
  PRAGMA(GCC unroll 16)    \
  for (int index = 0; index < (count); index++)
#endif

/* `last` is the number of rows in the last vector. The columns of A must be contiguous. */
INLINE void tile(const int vectors, const int columns, int last, extent k, struct matrix a, struct matrix b,
                 real *c, const struct product *product) {
  const int whole = __builtin_constant_p(last) && last == LANES ? vectors : vectors - 1;
  vector sums[16][8], column[8];
  EACH(j, columns)
    EACH(i, vectors) sums[j][i] = (vector){0};

  PRAGMA(GCC unroll UNROLL)
  for (extent step = 0; step < k; step++, a.at += a.across, b.at += b.down) {
    EACH(i, vectors) {
      column[i] = i < whole ? load(a.at + i * LANES) : load_partial(a.at + i * LANES, last);
      if (PREFETCH && i * LANES % LINE == 0) __builtin_prefetch(a.at + PREFETCH * a.across + i * LANES);
    }
    EACH(j, columns) {
      vector factor = broadcast(b.at[j * b.across]);
      EACH(i, vectors) sums[j][i] = multiply_add(column[i], factor, sums[j][i]);
    }
  }

  const extent ldc = product->ldc;
  if (product->alpha != 1) {
    vector alpha = broadcast(product->alpha);
    EACH(j, columns)
      EACH(i, vectors) sums[j][i] *= alpha;
  }
  /* All loads come before any store: a load that overlaps a masked store waits for it. */
  if (product->beta != 0) {
    vector beta = broadcast(product->beta);
    const real *at = c;
    EACH(j, columns) {
      EACH(i, vectors) {
        vector old = i < whole ? load(at + i * LANES) : load_partial(at + i * LANES, last);
        sums[j][i] = multiply_add(beta, old, sums[j][i]);
      }
      at += ldc;
    }
  }
  EACH(j, columns) {
    EACH(i, vectors) {
      if (i < whole) store(c + i * LANES, sums[j][i]);
      else store_partial(c + i * LANES, last, sums[j][i]);
    }
    c += ldc;
  }
}

#endif
