// The most profitable production plan under limited resources, by the simplex method on a dense tableau.
#include "../harness.h"

// The last row holds the negated profits and the last column the right-hand sides.
typedef struct {
    int rows, columns;
    real *cell;
    int *basis;
} Tableau;

#define AT(t, i, j) ((t)->cell[(i) * (t)->columns + (j)])
#define TINY ((real)(100 * REAL_EPSILON))

static void pivot(Tableau *t, int row, int column)
{
    real divisor = AT(t, row, column);
    for (int j = 0; j < t->columns; j++)
        AT(t, row, j) /= divisor;
    for (int i = 0; i < t->rows; i++) {
        if (i == row)
            continue;
        real factor = AT(t, i, column);
        for (int j = 0; j < t->columns; j++)
            AT(t, i, j) -= factor * AT(t, row, j);
    }
    t->basis[row] = column;
}

static void maximise(Tableau *t)
{
    int bottom = t->rows - 1, right = t->columns - 1;
    for (;;) {
        int entering = 0, leaving = -1;
        for (int j = 1; j < right; j++)
            if (AT(t, bottom, j) < AT(t, bottom, entering))
                entering = j;
        if (AT(t, bottom, entering) >= -TINY)
            return;

        real least = 0;
        for (int i = 0; i < bottom; i++)
            if (AT(t, i, entering) > TINY) {
                real ratio = AT(t, i, right) / AT(t, i, entering);
                if (leaving < 0 || ratio < least) {
                    least = ratio;
                    leaving = i;
                }
            }
        check(leaving >= 0, "the profit is bounded");
        pivot(t, leaving, entering);
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 210, 600);
    Tableau t = {n + 1, 2 * n + 1, ALLOCATE(real, (n + 1) * (2 * n + 1)), ALLOCATE(int, n)};
    real *use = ALLOCATE(real, n * n), *stock = ALLOCATE(real, n), *profit = ALLOCATE(real, n);
    real *plan = ALLOCATE(real, 2 * n);
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++)
            AT(&t, i, j) = use[i * n + j] = random_real();
        AT(&t, i, n + i) = 1;
        AT(&t, i, 2 * n) = stock[i] = 1 + random_real() / 8;
        profit[i] = 1 + random_real() / 8;
        AT(&t, n, i) = -profit[i];
        t.basis[i] = n + i;
    }

    maximise(&t);

    for (int i = 0; i < n; i++)
        plan[t.basis[i]] = AT(&t, i, 2 * n);
    const real *price = &AT(&t, n, n);
    double earned = 0, worth = 0, tolerance = 50 * (8 + n) * REAL_EPSILON;
    for (int i = 0; i < n; i++) {
        double used = 0, cost = 0;
        for (int j = 0; j < n; j++) {
            used += (double)use[i * n + j] * plan[j];
            cost += (double)use[j * n + i] * price[j];
        }
        check(plan[i] >= -tolerance && used <= stock[i] + tolerance, "the plan is feasible");
        check(price[i] >= -tolerance && cost >= profit[i] - tolerance, "the shadow prices are feasible");
        earned += (double)profit[i] * plan[i];
        worth += (double)stock[i] * price[i];
    }
    check_close(earned, worth, tolerance, "there is no duality gap");
    print_checksum(checksum(checksum(0, plan, 2 * n * sizeof *plan), price, n * sizeof *price));
    free(t.cell);
    free(t.basis);
    free(use);
    free(stock);
    free(profit);
    free(plan);
    return 0;
}
