// Repeated sweeps in which a thread always has the same interval: the one that it filled.
static void sweep_own_intervals(const Problem *p, int items, int sweeps)
{
#pragma omp parallel
    {
        Interval own = own_interval(items);
        for (int number = 0; number < sweeps; number++) {
            advance(p, number, own);
#pragma omp barrier
        }
    }
}
