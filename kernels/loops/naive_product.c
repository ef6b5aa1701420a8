// The product of two square matrices of doubles, by the three plain loops.
// Sizes: small 110, large 1200.
#include "../harness.h"

void multiply(int n, const double *a, const double *b, double *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 110, 10000), passes = n > 400 ? 1 : 34;
    double *a = ALLOCATE(double, n * n), *b = ALLOCATE(double, n * n), *c = ALLOCATE(double, n * n);
    for (int i = 0; i < n * n; i++) {
        a[i] = random_real();
        b[i] = random_real();
    }

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        b[pass % n] = random_real();
        multiply(n, a, b, c);
        sum = checksum(sum, &c[random_below(n * n)], sizeof *c);
    }

    double *totals = ALLOCATE(double, n);
    for (int k = 0; k < n; k++)
        for (int j = 0; j < n; j++)
            totals[k] += b[k * n + j];
    for (int i = 0; i < n; i++) {
        double found = 0, expected = 0;
        for (int k = 0; k < n; k++) {
            found += c[i * n + k];
            expected += a[i * n + k] * totals[k];
        }
        check_close(found, expected, 4 * n * DBL_EPSILON * expected, "(AB)1 = A(B1)");
    }
    print_checksum(checksum(sum, c, n * n * sizeof *c));
    free(a);
    free(b);
    free(c);
    free(totals);
    return 0;
}
