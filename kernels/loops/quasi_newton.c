// BFGS updates of an inverse Hessian, each with a product before it and a search direction after it.
// Sizes: small 190, large 2200.
#include "../harness.h"

#define FOR(i, n) for (int i = 0; i < (n); i++)
#define H(i, j) h[(i) * n + (j)]

static real dot(int n, const real *x, const real *y)
{
    real sum = 0;
    FOR(i, n) sum += x[i] * y[i];
    return sum;
}

// `s` is the step taken, and `y` the change in the gradient `g` that it brought.
void update(int n, real *h, const real *s, const real *y, const real *g, real *hy, real *direction)
{
    FOR(i, n) hy[i] = dot(n, &H(i, 0), y);
    real rho = 1 / dot(n, s, y), along = rho * (1 + rho * dot(n, y, hy));
    FOR(i, n) FOR(j, n) H(i, j) += along * s[i] * s[j] - rho * (hy[i] * s[j] + s[i] * hy[j]);
    FOR(i, n) {
        direction[i] = 0;
        FOR(j, n) direction[i] -= H(i, j) * g[j];
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 190, 20000), steps = n > 600 ? 50 : 340;
    real *h = ALLOCATE(real, n * n), *s = ALLOCATE(real, n), *y = ALLOCATE(real, n);
    real *hy = ALLOCATE(real, n), *direction = ALLOCATE(real, n);
    FOR(i, n) H(i, i) = 1;

    uint64_t sum = 0;
    FOR(step, steps) {
        FOR(i, n) {
            s[i] = (1 + random_real()) / 2;
            s[i] *= 2 * random_below(2) - 1;
            y[i] = (2 + i % 3) * s[i];
        }
        update(n, h, s, y, y, hy, direction);
        sum = checksum(sum, direction, n * sizeof *direction);
    }

    FOR(i, n) check_close(direction[i], -s[i], (64 + n) * REAL_EPSILON, "the secant equation holds");
    print_checksum(checksum(sum, h, n * n * sizeof *h));
    free(h);
    free(s);
    free(y);
    free(hy);
    free(direction);
    return 0;
}
