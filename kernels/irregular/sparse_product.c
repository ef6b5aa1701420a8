// Product of two sparse matrices in compressed rows, gathered one row at a time.
#include "../harness.h"

enum { PER_ROW = 12, BAND = 160, PASSES = 20 };

typedef struct {
    int rows;
    int *start, *column;
    real *value;
} Sparse;

static Sparse sparse_new(int rows, size_t capacity)
{
    Sparse m = {rows, ALLOCATE(int, rows + 1), ALLOCATE(int, capacity), ALLOCATE(real, capacity)};
    return m;
}

static void sparse_free(Sparse *m)
{
    free(m->start);
    free(m->column);
    free(m->value);
}

static Sparse random_banded(int n)
{
    Sparse m = sparse_new(n, (size_t)n * PER_ROW);
    for (int i = 0; i < n; i++) {
        m.start[i + 1] = m.start[i] + PER_ROW / 2 + random_below(PER_ROW / 2 + 1);
        for (int k = m.start[i]; k < m.start[i + 1]; k++) {
            m.column[k] = (i + random_below(BAND)) % n;
            m.value[k] = random_real();
        }
    }
    return m;
}

static void multiply(const Sparse *a, const Sparse *b, Sparse *c, int *position)
{
    int used = 0;
    for (int j = 0; j < b->rows; j++)
        position[j] = -1;
    for (int i = 0; i < a->rows; i++) {
        for (int p = a->start[i]; p < a->start[i + 1]; p++) {
            int k = a->column[p];
            for (int q = b->start[k]; q < b->start[k + 1]; q++) {
                int j = b->column[q];
                if (position[j] < c->start[i]) {
                    position[j] = used;
                    c->column[used] = j;
                    c->value[used++] = a->value[p] * b->value[q];
                } else {
                    c->value[position[j]] += a->value[p] * b->value[q];
                }
            }
        }
        c->start[i + 1] = used;
    }
}

static double row_times(const Sparse *m, int row, const double *x)
{
    double sum = 0;
    for (int k = m->start[row]; k < m->start[row + 1]; k++)
        sum += m->value[k] * x[m->column[k]];
    return sum;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 4600, 100000);
    Sparse a = random_banded(n);
    Sparse b = random_banded(n);
    Sparse c = sparse_new(n, (size_t)n * PER_ROW * PER_ROW);
    int *position = ALLOCATE(int, n);

    for (int pass = 0; pass < PASSES; pass++) {
        a.value[pass % a.start[n]] += c.value[0] / 256;
        multiply(&a, &b, &c, position);
    }

    double *x = ALLOCATE(double, n), *bx = ALLOCATE(double, n);
    for (int i = 0; i < n; i++)
        x[i] = random_real();
    for (int i = 0; i < n; i++)
        bx[i] = row_times(&b, i, x);
    for (int i = 0; i < n; i++) {
        double expected = row_times(&a, i, bx);
        check_close(row_times(&c, i, x), expected, 256 * REAL_EPSILON * expected, "(AB)x equals A(Bx)");
    }
    uint64_t sum = checksum(0, c.column, c.start[n] * sizeof *c.column);
    print_checksum(checksum(sum, c.value, c.start[n] * sizeof *c.value));
    sparse_free(&a);
    sparse_free(&b);
    sparse_free(&c);
    free(position);
    free(x);
    free(bx);
    return 0;
}
