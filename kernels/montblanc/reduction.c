// Reduction: the sum of an array, taken again after each change to one element.
#include "../harness.h"

enum { PASSES = 800, BLOCK = 256 };

// Fixed blocks in a fixed order keep float accurate, and let parallel variants round the same way.
static real sum_of(int n, const real *values)
{
    real total = 0;
    for (int start = 0; start < n; start += BLOCK) {
        int end = start + BLOCK < n ? start + BLOCK : n;
        real partial = 0;
        for (int i = start; i < end; i++)
            partial += values[i];
        total += partial;
    }
    return total;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 65536, 100000000);
    real *values = ALLOCATE(real, n);
    // Every value is a multiple of 2^-24, so this running sum is exact.
    double exact = 0;
    for (int i = 0; i < n; i++) {
        values[i] = random_real();
        exact += values[i];
    }

    real totals[PASSES];
    for (int pass = 0; pass < PASSES; pass++) {
        int changed = random_below(n);
        exact -= values[changed];
        values[changed] = random_real();
        exact += values[changed];
        totals[pass] = sum_of(n, values);
        check_close(totals[pass], exact, (8 + sqrt(n) / 8) * REAL_EPSILON * exact, "the sum matches the exact one");
    }

    print_checksum(checksum(0, totals, sizeof totals));
    free(values);
    return 0;
}
