/* The struct kernel named SYMBOL, for tiles of MR rows and NR columns. */
#include "pack.h"

static void pack_a(struct matrix a, extent m, extent k, real *to) { pack(MR, a, m, k, to); }

static void pack_b(struct matrix b, extent k, extent n, real *to) {
  pack(NR, (struct matrix){b.at, b.across, b.down}, n, k, to);
}

INLINE void ask_for(const real *c, extent ldc) {
  for (int j = 0; j < NR; j++, c += ldc) {
    EACH(i, (MR + LINE - 1) / LINE) __builtin_prefetch(c + i * LINE, 1);
    __builtin_prefetch(c + MR - 1, 1);
  }
}

/* Not inlined, so that the loops around them take none of their registers. */
static __attribute__((noinline)) void packed_tile(const real *a, const real *b, real *c,
                                                  const struct product *p) {
  tile(MR / LANES, NR, LANES, p->k, (struct matrix){a, 1, MR}, (struct matrix){b, NR, 1}, c, p);
}

static __attribute__((noinline)) void strided_tile(const real *a, const real *b, real *c,
                                                   const struct product *p) {
  tile(MR / LANES, NR, LANES, p->k, (struct matrix){a, 1, p->a.across},
       (struct matrix){b, p->b.down, p->b.across}, c, p);
}

static void multiply(const struct product *block, extent a_panel, extent b_panel) {
  const int packed = block->a.across == MR && block->b.down == NR && block->b.across == 1;
  const real *b = block->b.at;
  for (extent j = 0; j < block->n; j += NR, b += b_panel) {
    const real *a = block->a.at;
    for (extent i = 0; i < block->m; i += MR, a += a_panel) {
      real *c = block->c + i + j * block->ldc;
      ask_for(c, block->ldc);
      if (i + MR <= block->m && j + NR <= block->n) {
        (packed ? packed_tile : strided_tile)(a, b, c, block);
      } else {
        struct product edge = *block;
        edge.m = least(MR, block->m - i), edge.n = least(NR, block->n - j);
        edge.a.at = a, edge.b.at = b, edge.c = c;
        NAME(direct)(&edge);
      }
    }
  }
}

const struct kernel SYMBOL = {MR, NR, pack_a, pack_b, multiply};
