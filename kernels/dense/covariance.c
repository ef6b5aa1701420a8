// The sample covariance matrix of a table with one observation a row.
#include "../harness.h"

static void column_means(int rows, int p, real table[rows][p], real mean[p])
{
    for (int a = 0; a < p; a++) {
        real total = 0;
        for (int r = 0; r < rows; r++)
            total += table[r][a];
        mean[a] = total / rows;
    }
}

static void covariances(int rows, int p, real table[rows][p], real mean[p], real result[p][p])
{
    for (int a = 0; a < p; a++)
        for (int b = 0; b <= a; b++) {
            real total = 0;
            for (int r = 0; r < rows; r++)
                total += (table[r][a] - mean[a]) * (table[r][b] - mean[b]);
            result[a][b] = result[b][a] = total / (rows - 1);
        }
}

int main(int argc, char **argv)
{
    int p = size_argument(argc, argv, 305, 10000), rows = 2 * p + 10;
    real(*table)[p] = allocate_zeroed(rows, sizeof *table), (*result)[p] = allocate_zeroed(p, sizeof *result);
    real *mean = ALLOCATE(real, p);
    double totals = 0, squared_totals = 0;
    for (int r = 0; r < rows; r++) {
        real shared = random_real();
        double total = 0;
        for (int a = 0; a < p; a++) {
            table[r][a] = shared + random_real();
            total += table[r][a] - 1.0;
        }
        totals += total;
        squared_totals += total * total;
    }

    column_means(rows, p, table, mean);
    covariances(rows, p, table, mean, result);

    double found = 0, variance = (squared_totals - totals * totals / rows) / (rows - 1);
    for (int a = 0; a < p; a++)
        for (int b = 0; b < p; b++)
            found += result[a][b];
    check_close(found / variance, 1, 2 * rows * REAL_EPSILON + p * p * DBL_EPSILON,
                "the covariances add up to the variance of the sum");
    print_checksum(checksum(0, result, p * sizeof *result));
    free(table);
    free(result);
    free(mean);
    return 0;
}
