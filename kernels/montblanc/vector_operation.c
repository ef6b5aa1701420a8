// Vector operation: the elementwise sum of two arrays, fed back as the next input.
#include "../harness.h"

enum { PASSES = 2000 };

static void add(int n, const real *a, const real *b, real *c)
{
    for (int i = 0; i < n; i++)
        c[i] = a[i] + b[i];
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 40000, 100000000);
    real *start = ALLOCATE(real, 4 * n), *step = start + n, *current = step + n, *spare = current + n;
    // Multiples of 2^-12 add exactly over all the passes, even in float.
    for (int i = 0; i < n; i++) {
        start[i] = current[i] = (real)random_below(4096) / 4096;
        step[i] = (real)random_below(4096) / 4096;
    }

    for (int pass = 0; pass < PASSES; pass++) {
        real *next = spare;
        add(n, current, step, next);
        spare = current;
        current = next;
    }

    for (int i = 0; i < n; i++)
        check(current[i] == start[i] + PASSES * step[i], "repeated addition equals multiplication");
    print_checksum(checksum(0, current, n * sizeof *current));
    free(start);
    return 0;
}
