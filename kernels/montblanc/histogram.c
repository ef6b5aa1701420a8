// Histogram: counts of bell-shaped samples per bin, at many bin widths.
#include "../harness.h"

enum { FEWEST_BINS = 16, MOST_BINS = 512 };

static void count_samples(int n, const real *samples, int bins, int *counts)
{
    for (int bin = 0; bin < bins; bin++)
        counts[bin] = 0;
    for (int i = 0; i < n; i++) {
        int bin = (int)(samples[i] * bins);
        counts[bin < bins ? bin : bins - 1]++;
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 70000, 100000000);
    real *samples = ALLOCATE(real, n);
    for (int i = 0; i < n; i++) {
        real first = random_real();
        samples[i] = (first + random_real()) / 2;
    }

    int counts[MOST_BINS];
    uint64_t sum = 0;
    for (int bins = FEWEST_BINS; bins <= MOST_BINS; bins++) {
        count_samples(n, samples, bins, counts);
        sum = checksum(sum, counts, bins * sizeof *counts);
    }

    // The last histogram has a power of two of bins, so that its edges are exact.
    int below = 0;
    for (int bin = 0; bin < MOST_BINS; bin++) {
        if (bin % 101 == 100) {
            int expected = 0;
            for (int i = 0; i < n; i++)
                expected += samples[i] < (real)bin / MOST_BINS;
            check(below == expected, "the bins below an edge hold the samples below it");
        }
        below += counts[bin];
    }
    check(below == n, "the counts total the number of samples");
    print_checksum(sum);
    free(samples);
    return 0;
}
