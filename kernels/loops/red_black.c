// A screened potential in a cube, by Gauss-Seidel sweeps over the red and then the black points.
// Sizes: small 25, large 135.
#include "../harness.h"

#define IDX(i, j, k) (((i) * side + (j)) * side + (k))
#define AROUND(u, i, j, k)                                                                      \
    (u[IDX(i - 1, j, k)] + u[IDX(i + 1, j, k)] + u[IDX(i, j - 1, k)] + u[IDX(i, j + 1, k)] + \
     u[IDX(i, j, k - 1)] + u[IDX(i, j, k + 1)])

void sweep(int side, real weight, const real *source, real *u)
{
    for (int colour = 0; colour < 2; colour++) {
#pragma omp parallel for
        for (int i = 1; i < side - 1; i++)
            for (int j = 1; j < side - 1; j++)
                for (int k = 1 + (i + j + colour) % 2; k < side - 1; k += 2)
                    u[IDX(i, j, k)] = weight * (source[IDX(i, j, k)] + AROUND(u, i, j, k));
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 25, 1000), sweeps = n > 60 ? 100 : 970, side = n + 2, points = side * side * side;
    const real weight = (real)0.15;
    real *source = ALLOCATE(real, points), *u = ALLOCATE(real, points);
    for (int i = 0; i < points; i++)
        source[i] = random_real();

    for (int t = 0; t < sweeps; t++)
        sweep(side, weight, source, u);

    double left = 20 * pow(6 * weight, 2 * sweeps - 1) + 256 * REAL_EPSILON;
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++) {
            int k = 1 + random_below(n);
            check_close(u[IDX(i, j, k)] / weight - AROUND(u, i, j, k), source[IDX(i, j, k)], left,
                        "the residual falls at its known rate");
        }
    print_checksum(checksum(0, u, points * sizeof *u));
    free(source);
    free(u);
    return 0;
}
