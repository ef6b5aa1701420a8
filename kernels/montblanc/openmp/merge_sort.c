// Merge sort: threads sort short runs, then share every level of merging.
#include "../shared/merge_sort.h"

enum { RUN = 512 };

static void compute(const Problem *p)
{
    int n = p->n;
    for (int round = 0; round < ROUNDS; round++) {
        rotate_input(p, round);
#pragma omp parallel for schedule(static)
        for (int start = 0; start < n; start += RUN)
            sort(smaller(RUN, n - start), p->keys + start, p->scratch + start);

        real *from = p->keys, *to = p->scratch;
        for (int width = RUN; width < n; width *= 2) {
#pragma omp parallel for schedule(static)
            for (int start = 0; start < n; start += RUN)
                merge_part(n, width, from, to, between(start, smaller(start + RUN, n)));
            real *merged = to;
            to = from;
            from = merged;
        }
        if (from != p->keys)
            memcpy(p->keys, from, n * sizeof *from);
    }
}
