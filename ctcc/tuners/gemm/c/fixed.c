/* The function SYMBOL, for untransposed products of exactly M by N by K, in tiles of MR by NR. */
#include "tile.h"

INLINE void strip(const int rows, extent i, const struct product *p) {
  const int vectors = (rows + LANES - 1) / LANES, last = rows - (vectors - 1) * LANES;
  const struct matrix a = {p->a.at + i, 1, p->a.across}, b = {p->b.at, 1, p->b.across};
  PRAGMA(GCC unroll 1)
  for (extent j = 0; j + NR <= N; j += NR)
    tile(vectors, NR, last, K, a, from(b, 0, j), p->c + i + j * p->ldc, p);
  if (N % NR) tile(vectors, N % NR, last, K, a, from(b, 0, N - N % NR), p->c + i + (N - N % NR) * p->ldc, p);
}

void SYMBOL(const struct product *p) {
  PRAGMA(GCC unroll 1)
  for (extent i = 0; i + MR <= M; i += MR) strip(MR, i, p);
  if (M % MR) strip(M % MR, M - M % MR, p);
}
