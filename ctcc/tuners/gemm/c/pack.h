/* Copying a matrix into panels of `height` rows, each stored column after column. */
#ifndef CTCC_PACK_H
#define CTCC_PACK_H

#include "tile.h"

#define SIDE (16 / REAL_BYTES)
typedef real quad __attribute__((vector_size(16), aligned(REAL_BYTES), may_alias));

/* A square of SIDE rows and columns. */
INLINE void transpose(const real *at, extent down, real *to, extent height) {
  quad a = *(const quad *)at, b = *(const quad *)(at + down);
#if SIDE == 2
  quad columns[] = {{a[0], b[0]}, {a[1], b[1]}};
#else
  quad c = *(const quad *)(at + 2 * down), d = *(const quad *)(at + 3 * down);
  quad e = {a[0], b[0], a[1], b[1]}, f = {a[2], b[2], a[3], b[3]};
  quad g = {c[0], d[0], c[1], d[1]}, h = {c[2], d[2], c[3], d[3]};
  quad columns[] = {
      {e[0], e[1], g[0], g[1]}, {e[2], e[3], g[2], g[3]}, {f[0], f[1], h[0], h[1]}, {f[2], f[3], h[2], h[3]}};
#endif
  EACH(j, SIDE) *(quad *)(to + j * height) = columns[j];
}

/* One panel, from contiguous rows. Each line of the source is used up at once, since rows may share a set. */
INLINE void pack_rows(extent height, extent rows, extent k, const real *at, extent down, real *to) {
  extent j = 0;
  for (; j + LINE <= k; j += LINE) {
    extent i = 0;
    for (; i + SIDE <= rows; i += SIDE)
      EACH(q, LINE / SIDE)
        transpose(at + i * down + j + q * SIDE, down, to + (j + q * SIDE) * height + i, height);
    for (; i < rows; i++)
      EACH(q, LINE) to[(j + q) * height + i] = at[i * down + j + q];
  }
  for (; j < k; j++)
    for (extent i = 0; i < rows; i++) to[j * height + i] = at[i * down + j];
}

/* A last, short panel is not padded: edges have kernels of their own. */
INLINE void pack(const int height, struct matrix source, extent m, extent k, real *to) {
  const extent whole = m - m % height;
  if (source.down != 1) {
    for (extent i = 0; i < m; i += height)
      pack_rows(height, least(height, m - i), k, source.at + i * source.down, source.down, to + i * k);
    return;
  }
  /* A few columns at a time, down their whole length, so that reads are sequential. */
  for (extent first = 0; first < k; first += 4) {
    const extent end = least(first + 4, k);
    for (extent i = 0; i < whole; i += height)
      for (extent j = first; j < end; j++) {
        const real *column = source.at + i + j * source.across;
        real *packed = to + i * k + j * height;
        EACH(q, (height + LINE - 1) / LINE) __builtin_prefetch(column + 4 * source.across + q * LINE);
        EACH(q, height / LANES) store(packed + q * LANES, load(column + q * LANES));
        __builtin_memcpy(packed + height / LANES * LANES, column + height / LANES * LANES,
                         height % LANES * REAL_BYTES);
      }
    for (extent j = first; j < end && whole < m; j++)
      __builtin_memcpy(to + whole * k + j * height, source.at + whole + j * source.across,
                       (m - whole) * REAL_BYTES);
  }
}

#endif
