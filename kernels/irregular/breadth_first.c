// Breadth-first searches of a random directed graph, for the closeness of some of its vertices.
#include "../harness.h"

#define SOURCES 64
#define MOST_EDGES 12

struct graph {
    unsigned vertices;
    unsigned *offsets;
    unsigned *targets;
};

static uint64_t search(const struct graph *g, unsigned source, int *depth, unsigned *queue)
{
    size_t head = 0, tail = 0;
    uint64_t total = 0;
    for (unsigned v = 0; v < g->vertices; v++)
        depth[v] = -1;
    depth[source] = 0;
    queue[tail++] = source;
    while (head != tail) {
        unsigned v = queue[head++];
        total += depth[v];
        for (unsigned e = g->offsets[v]; e < g->offsets[v + 1]; e++) {
            unsigned w = g->targets[e];
            if (depth[w] < 0) {
                depth[w] = depth[v] + 1;
                queue[tail++] = w;
            }
        }
    }
    return total;
}

static void check_depths(const struct graph *g, unsigned source, const int *depth)
{
    char *has_parent = ALLOCATE(char, g->vertices);
    for (unsigned v = 0; v < g->vertices; v++) {
        for (unsigned e = g->offsets[v]; depth[v] >= 0 && e < g->offsets[v + 1]; e++) {
            int next = depth[g->targets[e]];
            check(next >= 0 && next <= depth[v] + 1, "no edge is a short cut");
            has_parent[g->targets[e]] |= next == depth[v] + 1;
        }
    }
    for (unsigned v = 0; v < g->vertices; v++)
        check(v == source ? depth[v] == 0 : has_parent[v] == (depth[v] > 0), "every depth has a path");
    free(has_parent);
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 20000, 1000000);
    struct graph g = {n, ALLOCATE(unsigned, n + 1), ALLOCATE(unsigned, n * MOST_EDGES)};
    for (int v = 0; v < n; v++) {
        g.offsets[v + 1] = g.offsets[v] + 1 + random_below(MOST_EDGES);
        for (unsigned e = g.offsets[v]; e < g.offsets[v + 1]; e++)
            g.targets[e] = random_below(n);
    }
    int *depth = ALLOCATE(int, n);
    unsigned *queue = ALLOCATE(unsigned, n), source = 0;

    uint64_t farness[SOURCES];
    for (int s = 0; s < SOURCES; s++) {
        source = random_below(n);
        farness[s] = search(&g, source, depth, queue);
    }

    check_depths(&g, source, depth);
    print_checksum(checksum(checksum(0, farness, sizeof farness), depth, n * sizeof *depth));
    free(g.offsets);
    free(g.targets);
    free(depth);
    free(queue);
    return 0;
}
