// Sinkhorn's balancing of a positive matrix, by scaling its rows and its columns in turn.
#include "../harness.h"

enum { ROUNDS = 50 };

static void balance(size_t n, real *a, real *column)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < n; i++) {
            real row = 0;
            for (size_t j = 0; j < n; j++)
                row += a[i * n + j];
            real scale = 1 / row;
            for (size_t j = 0; j < n; j++)
                a[i * n + j] *= scale;
        }
        for (size_t j = 0; j < n; j++)
            column[j] = 0;
        for (size_t i = 0; i < n; i++)
            for (size_t j = 0; j < n; j++)
                column[j] += a[i * n + j];
        for (size_t i = 0; i < n; i++)
            for (size_t j = 0; j < n; j++)
                a[i * n + j] /= column[j];
    }
}

int main(int argc, char **argv)
{
    size_t n = size_argument(argc, argv, 330, 5000);
    real *a = ALLOCATE(real, n * n), *column = ALLOCATE(real, n);
    for (size_t i = 0; i < n * n; i++)
        a[i] = 1 + random_real();

    balance(n, a, column);

    for (size_t i = 0; i < n; i++) {
        double across = 0, down = 0;
        for (size_t j = 0; j < n; j++) {
            across += a[i * n + j];
            down += a[j * n + i];
        }
        check_close(across, 1, (8 + n) * REAL_EPSILON, "rows add up to one");
        check_close(down, 1, (8 + n) * REAL_EPSILON, "columns add up to one");
    }
    print_checksum(checksum(0, a, n * n * sizeof *a));
    free(a);
    free(column);
    return 0;
}
