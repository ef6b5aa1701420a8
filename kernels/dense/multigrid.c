// Multigrid V-cycles with damped Jacobi smoothing for a potential on a square; the size is the number of problems.
#include "../harness.h"

#define LEVELS 7
#define CYCLES 10

// Each array has n x n points, whose border stays zero.
struct grid {
    int n;
    real *u, *f, *r;
};

static void residual(int n, const real *u, const real *f, real *r)
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            r[i * n + j] = f[i * n + j] - 4 * u[i * n + j] + u[(i - 1) * n + j] + u[(i + 1) * n + j] +
                           u[i * n + j - 1] + u[i * n + j + 1];
}

static void smooth(struct grid *g, int passes)
{
    int n = g->n;
    for (int pass = 0; pass < passes; pass++) {
        residual(n, g->u, g->f, g->r);
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                g->u[i * n + j] += (real)0.2 * g->r[i * n + j];
    }
}

// Full weighting, times 4 for the doubled spacing.
static void coarsen(const struct grid *fine, struct grid *coarse)
{
    int n = fine->n, m = coarse->n;
    for (int i = 1; i < m - 1; i++)
        for (int j = 1; j < m - 1; j++) {
            const real *r = &fine->r[2 * i * n + 2 * j];
            real sides = r[-1] + r[1] + r[-n] + r[n], corners = r[-n - 1] + r[-n + 1] + r[n - 1] + r[n + 1];
            coarse->f[i * m + j] = r[0] + sides / 2 + corners / 4;
            coarse->u[i * m + j] = 0;
        }
}

static void correct(struct grid *fine, const struct grid *coarse)
{
    int n = fine->n, m = coarse->n;
    for (int i = 0; i < m - 1; i++)
        for (int j = 0; j < m - 1; j++) {
            const real *e = &coarse->u[i * m + j];
            fine->u[2 * i * n + 2 * j] += e[0];
            fine->u[2 * i * n + 2 * j + 1] += (e[0] + e[1]) / 2;
            fine->u[(2 * i + 1) * n + 2 * j] += (e[0] + e[m]) / 2;
            fine->u[(2 * i + 1) * n + 2 * j + 1] += (e[0] + e[1] + e[m] + e[m + 1]) / 4;
        }
}

static void v_cycle(struct grid *grids, int level)
{
    struct grid *g = &grids[level];
    if (level == 0) {
        g->u[4] = g->f[4] / 4;
        return;
    }
    smooth(g, 2);
    residual(g->n, g->u, g->f, g->r);
    coarsen(g, &grids[level - 1]);
    v_cycle(grids, level - 1);
    correct(g, &grids[level - 1]);
    smooth(g, 2);
}

int main(int argc, char **argv)
{
    int problems = size_argument(argc, argv, 16, 100000);
    struct grid grids[LEVELS], *top = &grids[LEVELS - 1];
    for (int level = 0; level < LEVELS; level++) {
        int n = (2 << level) + 1;
        grids[level] = (struct grid){n, ALLOCATE(real, n * n), ALLOCATE(real, n * n), ALLOCATE(real, n * n)};
    }
    int n = top->n;
    real *exact = ALLOCATE(real, n * n);

    uint64_t sum = 0;
    for (int problem = 0; problem < problems; problem++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                exact[i * n + j] = random_real();
        for (int i = 1; i < n - 1; i++)
            for (int at = i * n + 1; at < (i + 1) * n - 1; at++) {
                top->f[at] = 4 * exact[at] - exact[at - 1] - exact[at + 1] - exact[at - n] - exact[at + n];
                top->u[at] = 0;
            }

        for (int cycle = 0; cycle < CYCLES; cycle++)
            v_cycle(grids, LEVELS - 1);

        for (int at = 0; at < n * n; at++)
            check_close(top->u[at], exact[at], 1e-6 + 4 * n * REAL_EPSILON, "the known potential is found");
        sum = checksum(sum, top->u, n * n * sizeof(real));
    }
    print_checksum(sum);
    for (int level = 0; level < LEVELS; level++) {
        free(grids[level].u);
        free(grids[level].f);
        free(grids[level].r);
    }
    free(exact);
    return 0;
}
