// The coefficients of a linear predictor from a Toeplitz system, by Levinson's recursion.
#include "../harness.h"

// Finds a[1..order] such that the sum of a[j] r[|i - j|], with a[0] = 1, vanishes for i from 1 to order.
static void levinson(int order, const real *r, real *a, real *previous)
{
    real error = r[0];
    a[0] = 1;
    for (int m = 1; m <= order; m++) {
        real mismatch = 0;
        for (int j = 0; j < m; j++)
            mismatch += a[j] * r[m - j];
        real reflection = -mismatch / error;
        for (int j = 0; j <= m; j++)
            previous[j] = a[j];
        for (int j = 1; j <= m; j++)
            a[j] += reflection * previous[m - j];
        error *= 1 - reflection * reflection;
    }
}

int main(int argc, char **argv)
{
    int order = size_argument(argc, argv, 3900, 100000);
    real *r = ALLOCATE(real, order + 1), *a = ALLOCATE(real, order + 1), *previous = ALLOCATE(real, order + 1);
    r[0] = 1;
    for (int lag = 1; lag <= order; lag++)
        r[lag] = (random_real() - (real)0.5) / (3 * real_sqrt(order));

    levinson(order, r, a, previous);

    for (int probe = 0; probe < 20; probe++) {
        int i = 1 + random_below(order);
        double left = 0;
        for (int j = 0; j <= order; j++)
            left += (double)a[j] * r[abs(i - j)];
        check_close(left, 0, 32 * REAL_EPSILON, "the normal equations hold");
    }
    print_checksum(checksum(0, a, (order + 1) * sizeof *a));
    free(r);
    free(a);
    free(previous);
    return 0;
}
