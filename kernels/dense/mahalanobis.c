// Outlier scores: the Mahalanobis distance of each observation from the mean, given the inverse covariance.
#include "../harness.h"

static void score(int n, int m, real x[n][m], real precision[m][m], real mean[m], real distance[n])
{
    for (int j = 0; j < m; j++) {
        mean[j] = 0;
        for (int i = 0; i < n; i++)
            mean[j] += x[i][j];
        mean[j] /= n;
    }
    for (int i = 0; i < n; i++) {
        real form = 0;
        for (int j = 0; j < m; j++) {
            real weighted = 0;
            for (int k = 0; k < m; k++)
                weighted += precision[j][k] * (x[i][k] - mean[k]);
            form += (x[i][j] - mean[j]) * weighted;
        }
        distance[i] = real_sqrt(form);
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 4000, 500000), m = 100;
    real(*x)[m] = allocate_zeroed(n, sizeof *x);
    real(*whitening)[m] = allocate_zeroed(m, sizeof *whitening);
    real(*precision)[m] = allocate_zeroed(m, sizeof *precision);
    real *mean = ALLOCATE(real, m), *distance = ALLOCATE(real, n);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            x[i][j] = random_real();
    for (int j = 0; j < m; j++)
        for (int k = 0; k <= j; k++)
            whitening[j][k] = j == k ? 3 : random_real() - (real)0.5;
    for (int i = 0; i < m; i++)
        for (int j = 0; j <= i; j++)
            for (int k = 0; k <= i; k++)
                precision[j][k] += whitening[i][j] * whitening[i][k];

    score(n, m, x, precision, mean, distance);

    for (int probe = 0; probe < 20; probe++) {
        int i = random_below(n), column = random_below(m);
        double squares = 0, offsets = 0;
        for (int j = 0; j < m; j++) {
            double white = 0;
            for (int k = 0; k <= j; k++)
                white += whitening[j][k] * ((double)x[i][k] - mean[k]);
            squares += white * white;
        }
        check_close(distance[i], sqrt(squares), 4 * m * REAL_EPSILON, "the distance is the length once whitened");
        for (int row = 0; row < n; row++)
            offsets += (double)x[row][column] - mean[column];
        check_close(offsets / n, 0, (8 + n) * REAL_EPSILON, "the offsets from the mean cancel");
    }
    print_checksum(checksum(0, distance, n * sizeof *distance));
    free(x);
    free(whitening);
    free(precision);
    free(mean);
    free(distance);
    return 0;
}
