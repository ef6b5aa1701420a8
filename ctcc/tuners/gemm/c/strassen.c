/* Strassen's seven products, down to the table's cut-off. */
#include "internal.h"

#include <stdlib.h>

/* Quadrant x, plus `sign` times quadrant y. Quadrants count down, then across. */
struct pair {
  int x, sign, y;
};

/* Each product of a pair from A and a pair from B goes to a pair in C. It is computed in place where
 * that quadrant is new (`kept` 0) or no other needs it (`kept` 1), and otherwise aside. */
enum { ASIDE = -1 };
static const struct {
  struct pair a, b, c;
  int kept;
} products[] = {
    {{0, 1, 3}, {0, 1, 3}, {0, 1, 3}, 0},      {{1, 1, 3}, {0, 0, 0}, {1, -1, 3}, 0},
    {{0, 0, 0}, {2, -1, 3}, {2, 1, 3}, 0},     {{3, 0, 0}, {1, -1, 0}, {0, 1, 1}, ASIDE},
    {{0, 1, 2}, {3, 0, 0}, {2, -1, 0}, ASIDE}, {{1, -1, 0}, {0, 1, 2}, {3, 0, 0}, 1},
    {{2, -1, 3}, {1, 1, 3}, {0, 0, 0}, 1},
};

void NAME(add)(extent m, extent n, struct matrix x, real sign, struct matrix y, real *to, extent ld) {
  const int threads = least(ctcc_usable_threads(), NAME(plan_for)(m, n, n)->threads);
#pragma omp parallel for num_threads(threads) if (threads > 1)
  for (extent j = 0; j < n; j++) {
#pragma omp simd
    for (extent i = 0; i < m; i++) to[i + j * ld] = x.at[i + j * x.across] + sign * y.at[i + j * y.across];
  }
}

static struct matrix quadrant(struct matrix whole, int index, extent m, extent n) {
  return from(whole, index % 2 * m, index / 2 * n);
}

static struct matrix operand(struct matrix whole, struct pair pair, extent m, extent n, real *room) {
  if (!pair.sign) return quadrant(whole, pair.x, m, n);
  NAME(add)(m, n, quadrant(whole, pair.x, m, n), pair.sign, quadrant(whole, pair.y, m, n), room, m);
  return (struct matrix){room, 1, m};
}

static void add_to(struct matrix sum, real sign, struct matrix term, extent m, extent n) {
  NAME(add)(m, n, sum, sign, term, (real *)sum.at, sum.across);
}

static int splits(extent m, extent n, extent k) {
  return least(m, least(n, k)) > NAME(table).strassen_cutoff;
}

/* alpha is 1 and beta 0. */
static void strassen(const struct product *p, real *room) {
  if (!splits(p->m, p->n, p->k)) {
    NAME(multiply)(p);
    return;
  }
  const extent m = p->m / 2, n = p->n / 2, k = p->k / 2;
  real *a_room = room, *b_room = a_room + m * k, *c_room = b_room + k * n;
  const struct matrix c = {p->c, 1, p->ldc};
  for (int index = 0; index < 7; index++) {
    const struct pair to = products[index].c;
    const struct matrix first = quadrant(c, to.x, m, n), second = quadrant(c, to.y, m, n);
    const int kept = products[index].kept, aside = kept == ASIDE || (kept && splits(m, n, k));
    const struct matrix result = aside ? (struct matrix){c_room, 1, m} : first;
    const struct product half = {m,
                                 n,
                                 k,
                                 operand(p->a, products[index].a, m, k, a_room),
                                 operand(p->b, products[index].b, k, n, b_room),
                                 (real *)result.at,
                                 result.across,
                                 1,
                                 aside ? 0 : kept};
    strassen(&half, c_room + m * n);
    if (aside) add_to(first, 1, result, m, n);
    /* The last quadrant starts as the first product less the second. */
    if (index == 1) NAME(add)(m, n, c, -1, result, (real *)second.at, p->ldc);
    else if (index && to.sign) add_to(second, to.sign, result, m, n);
  }
  /* What odd sizes leave over. */
  struct product rest = part_of(p, 0, 2 * m, 0, 2 * n);
  rest.k = p->k % 2, rest.a = from(p->a, 0, 2 * k), rest.b = from(p->b, 2 * k, 0), rest.beta = 1;
  NAME(multiply)(&rest);
  rest = part_of(p, 2 * m, p->m % 2, 0, p->n);
  NAME(multiply)(&rest);
  rest = part_of(p, 0, 2 * m, 2 * n, p->n % 2);
  NAME(multiply)(&rest);
}

int NAME(strassen)(int m, int n, int k, const real *a, int lda, const real *b, int ldb, real *c, int ldc) {
  const int bad = m < 0              ? 1
                  : n < 0            ? 2
                  : k < 0            ? 3
                  : lda < most(1, m) ? 5
                  : ldb < most(1, k) ? 7
                  : ldc < most(1, m) ? 9
                                     : 0;
  if (bad) return -bad;
  const struct product p = {m, n, k, {a, 1, lda}, {b, 1, ldb}, c, ldc, 1, 0};
  /* Each level needs a quarter of the last one's room. */
  const size_t elements = p.m * p.k / 3 + p.k * p.n / 3 + p.m * p.n / 3 + 3;
  real *room = splits(m, n, k) ? ctcc_allocate(elements * sizeof(real)) : NULL;
  if (room) strassen(&p, room);
  else NAME(multiply)(&p);
  free(room);
  return 0;
}
