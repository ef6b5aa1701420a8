// Tarjan's strongly connected components of a graph that gains edges; the size is the number of analyses.
#include "../harness.h"

#define VERTICES 4000
#define STAGES 40 // analyses before the graph is emptied
#define BATCH 250 // edges gained before each analysis

struct edge {
    struct vertex *to;
    struct edge *next;
};

struct vertex {
    struct edge *edges;
    int index, low, component, on_stack;
};

static struct vertex vertices[VERTICES], *stack[VERTICES];
static struct edge edges[STAGES * BATCH];
static int depth, visited, components;

static void visit(struct vertex *v)
{
    v->index = v->low = ++visited;
    v->on_stack = 1;
    stack[depth++] = v;
    for (struct edge *e = v->edges; e; e = e->next) {
        struct vertex *w = e->to;
        if (!w->index) {
            visit(w);
            if (w->low < v->low)
                v->low = w->low;
        } else if (w->on_stack && w->index < v->low) {
            v->low = w->index;
        }
    }
    if (v->low == v->index) {
        struct vertex *w;
        do {
            w = stack[--depth];
            w->on_stack = 0;
            w->component = components;
        } while (w != v);
        components++;
    }
}

static void find_components(void)
{
    visited = components = 0;
    for (int i = 0; i < VERTICES; i++)
        vertices[i].index = 0;
    for (int i = 0; i < VERTICES; i++)
        if (!vertices[i].index)
            visit(&vertices[i]);
}

static int reaches(struct vertex *from, struct vertex *to)
{
    char seen[VERTICES] = {0};
    int waiting = 0;
    seen[from - vertices] = 1;
    stack[waiting++] = from;
    while (waiting > 0)
        for (struct edge *e = stack[--waiting]->edges; e; e = e->next)
            if (!seen[e->to - vertices]) {
                seen[e->to - vertices] = 1;
                stack[waiting++] = e->to;
            }
    return seen[to - vertices];
}

static void check_components(void)
{
    for (int i = 0; i < VERTICES; i++)
        for (struct edge *e = vertices[i].edges; e; e = e->next)
            check(e->to->component <= vertices[i].component, "no edge leads to a later component");
    for (int probe = 0; probe < 2; probe++) {
        struct vertex *a = &vertices[random_below(VERTICES)], *b = &vertices[random_below(VERTICES)];
        check((a->component == b->component) == (reaches(a, b) && reaches(b, a)),
              "two vertices share a component when each reaches the other");
    }
}

int main(int argc, char **argv)
{
    int analyses = size_argument(argc, argv, 360, 10000000);
    uint64_t sum = 0;
    for (int analysis = 0; analysis < analyses; analysis++) {
        int stage = analysis % STAGES;
        if (stage == 0)
            memset(vertices, 0, sizeof vertices);
        for (int i = stage * BATCH; i < (stage + 1) * BATCH; i++) {
            struct vertex *from = &vertices[random_below(VERTICES)];
            edges[i] = (struct edge){&vertices[random_below(VERTICES)], from->edges};
            from->edges = &edges[i];
        }

        find_components();

        sum = checksum(sum, &components, sizeof components);
        if (stage == STAGES - 1 || analysis == analyses - 1) {
            check_components();
            for (int i = 0; i < VERTICES; i++)
                sum = checksum(sum, &vertices[i].component, sizeof(int));
        }
    }
    print_checksum(sum);
    return 0;
}
