// The C twin of symmetric_update.
// Sizes: small 150, large 3000.
#include "../harness.h"

void add_symmetric(size_t n, size_t rank, real c[n][n], real a[n][rank], real b[n][rank])
{
    for (size_t i = 0; i < n; ++i)
        for (size_t j = i; j < n; ++j)
            for (size_t k = 0; k < rank; ++k)
                c[i][j] += a[i][k] * b[j][k] + b[i][k] * a[j][k];
}

static void *random_table(int rows, int cols)
{
    real *cells = ALLOCATE(real, rows * cols);
    for (int i = 0; i < rows * cols; i++)
        cells[i] = random_real();
    return cells;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 150, 20000), passes = n > 700 ? 3 : 40, rank = 48;
    real(*a)[rank] = random_table(n, rank), (*b)[rank] = random_table(n, rank);
    real(*c)[n] = allocate_zeroed(n, sizeof *c);

    for (int pass = 0; pass < passes; pass++)
        add_symmetric(n, rank, c, a, b);

    for (int i = 0; i < n; i++) {
        int j = i + random_below(n - i);
        double twice = 0;
        for (int k = 0; k < rank; k++) {
            double ai = a[i][k], bi = b[i][k], aj = a[j][k], bj = b[j][k];
            twice += (ai + bi) * (aj + bj) - (ai - bi) * (aj - bj);
        }
        check_close(c[i][j] / (passes * twice / 2), 1, rank * passes * REAL_EPSILON,
                    "sums and differences give the same update");
    }
    print_checksum(checksum(0, c, n * sizeof *c));
    free(a);
    free(b);
    free(c);
    return 0;
}
