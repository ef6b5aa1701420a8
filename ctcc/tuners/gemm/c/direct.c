/* Products of any shape, where they lie and with no allocation: small ones, and the edges of large ones. */
#include "pack.h"

#define UP_TO_4(DO, v) DO(v, 1) DO(v, 2) DO(v, 3) DO(v, 4)
#define UP_TO_6(DO, v) UP_TO_4(DO, v) DO(v, 5) DO(v, 6)
#define UP_TO_8(DO, v) UP_TO_6(DO, v) DO(v, 7) DO(v, 8)
#if REGISTERS >= 32
#define TALLEST 4
#define TILES(DO) UP_TO_8(DO, 1) UP_TO_8(DO, 2) UP_TO_8(DO, 3) UP_TO_6(DO, 4)
static const int widest[] = {8, 8, 8, 6};
#else
#define TALLEST 2
#define TILES(DO) UP_TO_8(DO, 1) UP_TO_6(DO, 2)
static const int widest[] = {8, 6};
#endif
#define STACKED_COLUMNS 64

#define DEFINE(vectors, columns)                                                          \
  static void tile_##vectors##_##columns(int last, const real *a, const real *b, real *c, \
                                         const struct product *p) {                       \
    tile(vectors, columns, last, p->k, (struct matrix){a, 1, p->a.across},                \
         (struct matrix){b, p->b.down, p->b.across}, c, p);                               \
  }
#define ENTRY(vectors, columns) [vectors - 1][columns - 1] = tile_##vectors##_##columns,
TILES(DEFINE)
static void (*const tiles[TALLEST][8])(int, const real *, const real *, real *,
                                       const struct product *) = {TILES(ENTRY)};

/* The last two pieces are made alike, since a thin tile has too few sums to hide their latency. */
INLINE size_t next_piece(size_t left, size_t largest) {
  return left <= largest ? left : left < 2 * largest ? (left + 1) / 2 : largest;
}

/* A transposed A goes through the stack, a piece at a time. */
static __attribute__((noinline)) void with_transposed_a(const struct product *whole) {
  real panel[TALLEST * LANES * STACKED_COLUMNS] __attribute__((aligned(64)));
  for (extent i = 0; i < whole->m; i += TALLEST * LANES)
    for (extent step = 0; step < whole->k; step += STACKED_COLUMNS) {
      struct product piece = part_of(whole, i, least(TALLEST * LANES, whole->m - i), 0, whole->n);
      piece.k = least(STACKED_COLUMNS, whole->k - step);
      pack_rows(TALLEST * LANES, piece.m, piece.k, piece.a.at + step, piece.a.down, panel);
      piece.a = (struct matrix){panel, 1, TALLEST * LANES};
      piece.b = from(piece.b, step, 0);
      if (step) piece.beta = 1;
      NAME(direct)(&piece);
    }
}

void NAME(direct)(const struct product *p) {
  if (p->a.down != 1) {
    with_transposed_a(p);
    return;
  }
  const size_t m = p->m, n = p->n;
  for (size_t i = 0, vectors; i < m; i += vectors * LANES) {
    vectors = next_piece((m - i + LANES - 1) / LANES, TALLEST);
    const int last = least(LANES, m - i - (vectors - 1) * LANES);
    for (size_t j = 0, columns; j < n; j += columns) {
      columns = next_piece(n - j, widest[vectors - 1]);
      tiles[vectors - 1][columns - 1](last, p->a.at + i, p->b.at + j * p->b.across, p->c + i + j * p->ldc, p);
    }
  }
}
