// How items are divided among threads and tasks.
#ifndef CTCC_INTERVALS_H
#define CTCC_INTERVALS_H

#include "anywhere.h"

typedef struct {
    int start, end;
} Interval;

static inline ANYWHERE int smaller(int a, int b)
{
    return a < b ? a : b;
}

static inline ANYWHERE Interval between(int start, int end)
{
    Interval interval = {start, end};
    return interval;
}

// The first `items % parts` parts are one item longer than the rest.
static inline Interval interval_of(int items, int parts, int part)
{
    int length = items / parts, longer = items % parts;
    int start = part * length + smaller(part, longer);
    return between(start, start + length + (part < longer));
}

#ifdef _OPENMP
#include <omp.h>

static inline Interval own_interval(int items)
{
    return interval_of(items, omp_get_num_threads(), omp_get_thread_num());
}

// A few tasks a thread, so that one that is held up does not hold up the rest.
static inline int pieces_for_tasks(int most)
{
    return smaller(most > 1 ? most : 1, 4 * omp_get_max_threads());
}
#endif

#endif
