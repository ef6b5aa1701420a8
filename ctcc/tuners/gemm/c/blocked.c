/* A product on the CPU: pieces of C for the threads, and cache blocks within each. */
#include "internal.h"

/* Multiply-adds that repay waking a thread. */
#define THREAD_WORK 1e5
/* From this many rows and columns, C outgrows a core's share of the last cache. */
#define BEYOND_CACHE 1800

/* Blocks of about `wanted`, all alike, in whole units. */
static extent even_block(extent whole, extent wanted, extent unit) {
  extent units = parts_of(whole, unit);
  return parts_of(units, parts_of(units, most(1, wanted / unit))) * unit;
}

static void on_one_core(const struct product *p, const struct plan *plan) {
  const struct kernel *kernel = plan->kernel;
  const extent mr = kernel->mr, nr = kernel->nr;
  const extent mc = even_block(p->m, plan->mc, mr), nc = even_block(p->n, plan->nc, nr);
  const extent kc = even_block(p->k, plan->kc, 1);
  /* Columns further apart than those that were timed, as in a large matrix, may evict each other. */
  const int a_is_spread = p->a.across >= 2 * plan->m, b_is_spread = p->b.across >= 2 * plan->k;
  /* A panel that is used once is not worth copying, unless it lies the wrong way. */
  const int packs_a = p->a.down != 1 || ((plan->packing >= PACK_A || a_is_spread) && p->n > nr);
  const int packs_b = p->b.down != 1 || ((plan->packing == PACK_BOTH || b_is_spread) && p->m > mr);
  const extent a_room = packs_a * parts_of(mc * kc, 16) * 16, b_room = packs_b * kc * nc;
  real *packed_a = ctcc_workspace((a_room + b_room) * sizeof(real));
  if (!packed_a) {
    NAME(direct)(p);
    return;
  }
  real *packed_b = packed_a + a_room;

  for (extent j = 0; j < p->n; j += nc)
    for (extent step = 0; step < p->k; step += kc) {
      struct product block = *p;
      block.n = least(nc, p->n - j), block.k = least(kc, p->k - step);
      block.b = from(p->b, step, j);
      if (step) block.beta = 1;
      if (packs_b) {
        kernel->pack_b(block.b, block.k, block.n, packed_b);
        block.b = (struct matrix){packed_b, nr, 1};
      }
      for (extent i = 0; i < p->m; i += mc) {
        block.m = least(mc, p->m - i);
        block.a = from(p->a, i, step);
        block.c = p->c + i + j * p->ldc;
        if (packs_a) {
          kernel->pack_a(block.a, block.m, block.k, packed_a);
          block.a = (struct matrix){packed_a, 1, mr};
        }
        kernel->multiply(&block, packs_a ? mr * block.k : mr, nr * (packs_b ? block.k : p->b.across));
      }
    }
}

/* Short blocks and an unpacked B can win on matrices that stay in cache. On larger ones than were timed, each
 * pass over C and each copy of A comes from memory, while packing B is next to free. */
static struct plan suited(const struct product *p, struct plan plan) {
  if (least(p->m, p->n) < BEYOND_CACHE || p->m <= plan.m || p->k <= plan.k) return plan;
  const int kc = most(plan.kc, 256);
  plan.mc = most(plan.mc * plan.kc / kc, least(plan.mc, 96)); /* so that A's block stays in L2 */
  plan.kc = kc, plan.nc = most(plan.nc, 2048), plan.packing = PACK_BOTH;
  return plan;
}

/* Into how many bands of rows to cut C. A grid is as square as it can be, which packs least. */
static extent bands_for(const struct product *p, const struct plan *plan, extent pieces) {
  if (plan->partition == BY_ROWS && p->m >= pieces * plan->kernel->mr) return pieces;
  if (plan->partition == BY_COLUMNS && p->n >= pieces * plan->kernel->nr) return 1;
  extent best = 1;
  for (extent bands = 2; bands <= pieces; bands++)
    if (pieces % bands == 0 && p->m / bands + p->n * bands / pieces < p->m / best + p->n * best / pieces)
      best = bands;
  return best;
}

/* Where piece `index` of `count` starts: at the nearest whole unit. */
static extent boundary(extent whole, extent unit, extent index, extent count) {
  return index == count ? whole : least(whole, (whole * index / count + unit / 2) / unit * unit);
}

void NAME(on_cores)(const struct product *p, const struct plan *timed) {
  const struct plan chosen = suited(p, *timed), *plan = &chosen;
  const double worthwhile = (double)p->m * p->n * p->k / THREAD_WORK;
  int threads = worthwhile < plan->threads ? (int)worthwhile : plan->threads;
  if (threads > 1) threads = least(threads, ctcc_usable_threads());
  if (threads <= 1) {
    on_one_core(p, plan);
    return;
  }
  const extent pieces = threads * plan->pieces, bands = bands_for(p, plan, pieces), slices = pieces / bands;
  const extent mr = plan->kernel->mr, nr = plan->kernel->nr;
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (extent piece = 0; piece < pieces; piece++) {
    extent band = piece % bands, slice = piece / bands;
    extent row = boundary(p->m, mr, band, bands), rows = boundary(p->m, mr, band + 1, bands) - row;
    extent column = boundary(p->n, nr, slice, slices),
           columns = boundary(p->n, nr, slice + 1, slices) - column;
    struct product part = part_of(p, row, rows, column, columns);
    if (rows && columns) on_one_core(&part, plan);
  }
}
