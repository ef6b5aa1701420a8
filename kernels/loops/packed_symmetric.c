// A symmetric matrix, stored as its packed lower triangle, times a vector.
// Sizes: small 270, large 3100.
#include "../harness.h"

void packed_product(int n, const real *packed, const real *x, real *y)
{
    for (int i = 0; i < n; i++) {
        real sum = 0;
        for (int j = 0; j < i; j++, packed++) {
            sum += *packed * x[j];
            y[j] += *packed * x[i];
        }
        y[i] = sum + *packed++ * x[i];
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 270, 30000), passes = n > 900 ? 140 : 800, entries = n * (n + 1) / 2;
    real *packed = ALLOCATE(real, entries), *x = ALLOCATE(real, n), *y = ALLOCATE(real, n);
    for (int i = 0; i < entries; i++)
        packed[i] = random_real();
    for (int i = 0; i < n; i++)
        x[i] = random_real();

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        x[pass % n] = random_real();
        packed_product(n, packed, x, y);
        sum = checksum(sum, y, n * sizeof *y);
    }

    for (int probe = 0; probe < 32; probe++) {
        int i = probe ? random_below(n) : n - 1;
        double expected = 0;
        for (int j = 0; j < n; j++)
            expected += (double)packed[j < i ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i] * x[j];
        check_close(y[i], expected, 4 * sqrt(n) * REAL_EPSILON * expected, "the unpacked row gives the same");
    }
    print_checksum(sum);
    free(packed);
    free(x);
    free(y);
    return 0;
}
