// The distance between two series under dynamic time warping, keeping two rows of the table.
#include "../harness.h"

static real warp(const real *a, long n, const real *b, long m, real *above, real *row)
{
    const real blocked = (real)1e30;
    above[0] = 0;
    for (long j = 1; j <= m; j++)
        above[j] = blocked;
    for (long i = 0; i < n; i++) {
        row[0] = blocked;
        for (long j = 1; j <= m; j++) {
            real cheapest = above[j - 1] < above[j] ? above[j - 1] : above[j];
            cheapest = row[j - 1] < cheapest ? row[j - 1] : cheapest;
            row[j] = cheapest + real_abs(a[i] - b[j - 1]);
        }
        real *done = above;
        above = row;
        row = done;
    }
    return above[m];
}

int main(int argc, char **argv)
{
    long n = size_argument(argc, argv, 2900, 100000), m = 0;
    real *a = ALLOCATE(real, n), *b = ALLOCATE(real, 2 * n), *rows = ALLOCATE(real, 4 * n + 2);
    // The copy lingers on some of the whole-numbered values and is a quarter too high throughout.
    for (long i = 0; i < n; i++) {
        a[i] = random_below(50);
        for (int copies = 1 + random_below(2); copies > 0; copies--)
            b[m++] = a[i] + (real)0.25;
    }

    real distance = warp(a, n, b, m, rows, rows + m + 1);

    check(4 * distance == m, "warping leaves only the offset");
    print_checksum(checksum(0, rows, 2 * (m + 1) * sizeof *rows));
    free(a);
    free(b);
    free(rows);
    return 0;
}
