// PageRank by power iteration, scattering along an unsorted list of links.
#include "../harness.h"

#define LINKS_PER_PAGE 8
#define ITERATIONS 120
#define DAMPING ((real)0.85)

typedef struct {
    uint32_t from, to;
} Link;

static void iterate(size_t pages, size_t count, const Link *links, const int *degree, real *rank, real *share)
{
    double stranded = 0;
    for (size_t p = 0; p < pages; p++) {
        if (degree[p] == 0)
            stranded += rank[p];
        else
            share[p] = DAMPING * rank[p] / degree[p];
    }
    real base = (real)((1 - DAMPING + DAMPING * stranded) / pages);
    for (size_t p = 0; p < pages; p++)
        rank[p] = base;
    for (size_t l = 0; l < count; l++)
        rank[links[l].to] += share[links[l].from];
}

int main(int argc, char **argv)
{
    int pages = size_argument(argc, argv, 22000, 1000000);
    int count = pages * LINKS_PER_PAGE;
    Link *links = ALLOCATE(Link, count);
    int *degree = ALLOCATE(int, pages);
    real *rank = ALLOCATE(real, pages), *share = ALLOCATE(real, pages);
    for (int l = 0; l < count; l++) {
        links[l].from = random_below(pages - pages / 16);
        links[l].to = random_below(1 + random_below(pages));
        degree[links[l].from]++;
    }
    for (int p = 0; p < pages; p++)
        rank[p] = (real)1 / pages;

    for (int i = 0; i < ITERATIONS; i++)
        iterate(pages, count, links, degree, rank, share);

    double *inflow = ALLOCATE(double, pages), total = 0, linked = 0, residual = 0;
    for (int l = 0; l < count; l++)
        inflow[links[l].to] += (double)DAMPING * rank[links[l].from] / degree[links[l].from];
    for (int p = 0; p < pages; p++) {
        total += rank[p];
        linked += inflow[p];
    }
    for (int p = 0; p < pages; p++)
        residual += fabs(rank[p] - inflow[p] - (1 - linked) / pages);
    double rounding = (256 + (double)pages * DBL_EPSILON / REAL_EPSILON) * REAL_EPSILON;
    check_close(total, 1, rounding, "the ranks add up to one");
    check_close(residual, 0, 2 * pow(DAMPING, ITERATIONS) + rounding, "the ranks are a fixed point");
    print_checksum(checksum(0, rank, pages * sizeof *rank));
    free(links);
    free(degree);
    free(rank);
    free(share);
    free(inflow);
    return 0;
}
