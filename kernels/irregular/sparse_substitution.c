// Forward and backward substitution with a sparse Cholesky factor stored by columns.
#include "../harness.h"

enum { MOST_PER_COLUMN = 14, REACH = 300, SOLVES = 150 };

// The diagonal comes first in each column.
static int n, *first, *row;
static real *entry;

static void solve_lower(real *x)
{
    for (int j = 0; j < n; j++) {
        x[j] /= entry[first[j]];
        for (int p = first[j] + 1; p < first[j + 1]; p++)
            x[row[p]] -= entry[p] * x[j];
    }
}

static void solve_transposed(real *x)
{
    for (int j = n - 1; j >= 0; j--) {
        for (int p = first[j] + 1; p < first[j + 1]; p++)
            x[j] -= entry[p] * x[row[p]];
        x[j] /= entry[first[j]];
    }
}

static void make_factor(void)
{
    first = ALLOCATE(int, n + 1);
    row = ALLOCATE(int, n * MOST_PER_COLUMN);
    entry = ALLOCATE(real, n * MOST_PER_COLUMN);
    for (int j = 0, p = 0; j < n; first[++j] = p) {
        row[p] = j;
        entry[p++] = 2 + random_real();
        for (int i = j, left = random_below(MOST_PER_COLUMN); left > 0; left--) {
            i += 1 + random_below(REACH / MOST_PER_COLUMN);
            if (i >= n)
                break;
            row[p] = i;
            entry[p++] = (random_real() - (real)0.5) / 8;
        }
    }
}

int main(int argc, char **argv)
{
    n = size_argument(argc, argv, 13000, 500000);
    make_factor();
    real *x = ALLOCATE(real, n), *b = ALLOCATE(real, n);

    for (int step = 0; step < SOLVES; step++) {
        for (int i = 0; i < n; i++)
            x[i] = b[i] = x[i] + (real)(1 + (i + step) % 4);
        solve_lower(x);
        solve_transposed(x);
    }

    double *product = ALLOCATE(double, n);
    for (int j = 0; j < n; j++) {
        double inner = 0;
        for (int p = first[j]; p < first[j + 1]; p++)
            inner += (double)entry[p] * x[row[p]];
        for (int p = first[j]; p < first[j + 1]; p++)
            product[row[p]] += entry[p] * inner;
        check_close(product[j], b[j], 256 * REAL_EPSILON, "the solution restores the right-hand side");
    }
    print_checksum(checksum(0, x, n * sizeof *x));
    free(first);
    free(row);
    free(entry);
    free(x);
    free(b);
    free(product);
    return 0;
}
