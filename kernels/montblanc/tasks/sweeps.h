#include "backlog.h"

// Repeated sweeps in which a piece goes on as soon as it and its neighbours have finished the sweep before.
// An item reads others up to `reach` away.
static void sweep_in_tasks(const Problem *p, int items, int reach, int sweeps)
{
    int pieces = pieces_for_tasks(reach ? items / reach : items), aside = reach > 0;
    // One byte stands for each piece of each buffer, with a spare at both ends.
    char *tokens = ALLOCATE(char, 2 * (pieces + 2));
#pragma omp parallel
#pragma omp single
    for (int number = 0; number < sweeps; number++) {
        for (int piece = 0; piece < pieces; piece++) {
            int read = number % 2 * (pieces + 2) + piece + 1, written = (1 - number % 2) * (pieces + 2) + piece + 1;
#pragma omp task depend(in : tokens[read - aside], tokens[read], tokens[read + aside]) depend(out : tokens[written])
            advance(p, number, interval_of(items, pieces, piece));
        }
        limit_backlog(number);
    }
    free(tokens);
}
