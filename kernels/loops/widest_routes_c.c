// The C twin of widest_routes.
// Sizes: small 250, large 3000.
#include "../harness.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

void compose(int sources, int n, const int *first, const int *second, int *widest)
{
    for (int i = 0; i < sources; ++i)
        for (int j = 0; j < n; ++j) {
            int best = 0;
            for (int k = 0; k < n; ++k) {
                int width = MIN(first[i * n + k], second[k * n + j]);
                best = MAX(best, width);
            }
            widest[i * n + j] = best;
        }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 250, 20000), passes = n > 900 ? 1 : 27, sources = 16;
    int *first = ALLOCATE(int, sources * n), *second = ALLOCATE(int, n * n), *widest = ALLOCATE(int, sources * n);
    for (int i = 0; i < sources * n; i++)
        first[i] = random_below(1000000);
    for (int i = 0; i < n * n; i++)
        second[i] = random_below(1000000);

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        second[pass % n] = random_below(1000000);
        compose(sources, n, first, second, widest);
        sum = checksum(sum, widest, sources * n * sizeof *widest);
    }

    for (int probe = 0; probe < 64; probe++) {
        int i = probe % sources, j = random_below(n), width = widest[i * n + j], as_wide = 0, wider = 0;
        for (int k = 0; k < n; k++) {
            as_wide += first[i * n + k] >= width && second[k * n + j] >= width;
            wider += first[i * n + k] > width && second[k * n + j] > width;
        }
        check(as_wide && !wider, "a route has the width, and none has more");
    }
    print_checksum(sum);
    free(first);
    free(second);
    free(widest);
    return 0;
}
