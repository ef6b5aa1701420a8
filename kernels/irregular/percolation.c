// Clusters on a square grid whose bonds open in random order, by union-find; the size is the number of trials.
#include "../harness.h"

enum { SIDE = 120, SITES = SIDE * SIDE, BONDS = 2 * SIDE * (SIDE - 1) };

struct forest {
    int parent[SITES], members[SITES], trees;
};

static void reset(struct forest *f)
{
    for (int site = 0; site < SITES; site++) {
        f->parent[site] = site;
        f->members[site] = 1;
    }
    f->trees = SITES;
}

static int root(struct forest *f, int site)
{
    for (; f->parent[site] != site; site = f->parent[site])
        f->parent[site] = f->parent[f->parent[site]];
    return site;
}

// Returns the number of members of the joint cluster.
static int join(struct forest *f, int a, int b)
{
    a = root(f, a);
    b = root(f, b);
    if (a == b)
        return f->members[a];
    int large = f->members[a] < f->members[b] ? b : a, small = a + b - large;
    f->parent[small] = large;
    f->trees--;
    return f->members[large] += f->members[small];
}

int main(int argc, char **argv)
{
    int trials = size_argument(argc, argv, 49, 100000);
    static struct forest forest;
    static struct bond { int from, to; } bonds[BONDS];
    for (int site = 0, count = 0; site < SITES; site++) {
        if (site % SIDE)
            bonds[count++] = (struct bond){site - 1, site};
        if (site >= SIDE)
            bonds[count++] = (struct bond){site - SIDE, site};
    }

    uint64_t sum = 0;
    for (int trial = 0; trial < trials; trial++) {
        int opened_below_half = 0;
        reset(&forest);
        for (int left = BONDS; left > 0; left--) {
            int pick = random_below(left);
            struct bond bond = bonds[pick];
            bonds[pick] = bonds[left - 1];
            bonds[left - 1] = bond;
            if (join(&forest, bond.from, bond.to) < SITES / 2)
                opened_below_half++;
        }
        check(forest.trees == 1 && forest.members[root(&forest, 0)] == SITES, "all bonds together make one cluster");
        sum = checksum(sum, &opened_below_half, sizeof opened_below_half);
    }
    print_checksum(sum);
    return 0;
}
