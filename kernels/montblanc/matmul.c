// Dense matrix multiplication: C = AB by the three textbook loops.
#include "../harness.h"

static void multiply(int n, const real *a, const real *b, real *c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

static void apply(int n, const real *matrix, const double *x, double *y)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            y[i] += matrix[i * n + j] * x[j];
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 325, 10000);
    real *a = ALLOCATE(real, n * n), *b = ALLOCATE(real, n * n), *c = ALLOCATE(real, n * n);
    for (int i = 0; i < n * n; i++) {
        a[i] = random_real();
        b[i] = random_real();
    }

    multiply(n, a, b, c);

    // Freivalds's test covers every element in quadratic time.
    double *x = ALLOCATE(double, 4 * n), *bx = x + n, *abx = bx + n, *cx = abx + n;
    for (int i = 0; i < n; i++)
        x[i] = 1 + random_real();
    apply(n, b, x, bx);
    apply(n, a, bx, abx);
    apply(n, c, x, cx);
    for (int i = 0; i < n; i++)
        check_close(cx[i], abx[i], 8 * sqrt(n) * REAL_EPSILON * abx[i], "Cx equals A(Bx)");
    print_checksum(checksum(0, c, n * n * sizeof *c));
    free(a);
    free(b);
    free(c);
    free(x);
    return 0;
}
