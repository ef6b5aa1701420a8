// A three-index tensor times the Khatri-Rao product of two factors, the main step of a CP decomposition.
#include "../harness.h"

static void project(long n, long rank, const real *x, const real *b, const real *c, real *m)
{
    for (long i = 0; i < n; i++)
        for (long r = 0; r < rank; r++)
            for (long j = 0; j < n; j++)
                for (long k = 0; k < n; k++)
                    m[i * rank + r] += x[(i * n + j) * n + k] * b[j * rank + r] * c[k * rank + r];
}

int main(int argc, char **argv)
{
    long n = size_argument(argc, argv, 56, 300), rank = 2 * n + 1;
    real *x = ALLOCATE(real, n * n * n), *m = ALLOCATE(real, n * rank);
    real *b = ALLOCATE(real, n * rank), *c = ALLOCATE(real, n * rank);
    for (long i = 0; i < n * n * n; i++)
        x[i] = random_real();
    for (long i = 0; i < n * rank; i++) {
        b[i] = random_real();
        c[i] = random_real();
    }

    project(n, rank, x, b, c, m);

    for (long i = 0; i < n; i++) {
        long r = random_below(rank);
        double expected = 0;
        for (long j = 0; j < n; j++) {
            double fibre = 0;
            for (long k = 0; k < n; k++)
                fibre += (double)x[(i * n + j) * n + k] * c[k * rank + r];
            expected += fibre * b[j * rank + r];
        }
        check_close(m[i * rank + r], expected, 8 * n * REAL_EPSILON * expected, "one index at a time gives the same");
    }
    print_checksum(checksum(0, m, n * rank * sizeof *m));
    free(x);
    free(b);
    free(c);
    free(m);
    return 0;
}
