// The largest singular value of a fixed-size matrix by power iteration; the size is the number of restarts.
#include "../harness.h"

#define ROWS 300
#define COLUMNS 240
#define ITERATIONS 12

static real a[ROWS][COLUMNS], u[ROWS], v[COLUMNS];

static real iterate(void)
{
    for (int i = 0; i < ROWS; i++) {
        u[i] = 0;
        for (int j = 0; j < COLUMNS; j++)
            u[i] += a[i][j] * v[j];
    }
    for (int j = 0; j < COLUMNS; j++) {
        v[j] = 0;
        for (int i = 0; i < ROWS; i++)
            v[j] += a[i][j] * u[i];
    }
    real norm = 0;
    for (int j = 0; j < COLUMNS; j++)
        norm += v[j] * v[j];
    norm = real_sqrt(norm);
    for (int j = 0; j < COLUMNS; j++)
        v[j] /= norm;
    return real_sqrt(norm);
}

int main(int argc, char **argv)
{
    int restarts = size_argument(argc, argv, 30, 1000000);
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++)
            a[i][j] = random_real();

    uint64_t sum = 0;
    real singular = 0;
    for (int restart = 0; restart < restarts; restart++) {
        for (int j = 0; j < COLUMNS; j++)
            v[j] = random_real();
        for (int iteration = 0; iteration < ITERATIONS; iteration++)
            singular = iterate();
        sum = checksum(checksum(sum, v, sizeof v), &singular, sizeof singular);
    }

    double image[COLUMNS] = {0};
    for (int i = 0; i < ROWS; i++) {
        double along = 0;
        for (int j = 0; j < COLUMNS; j++)
            along += (double)a[i][j] * v[j];
        for (int j = 0; j < COLUMNS; j++)
            image[j] += along * a[i][j];
    }
    for (int j = 0; j < COLUMNS; j++)
        check_close(image[j] / v[j] / singular / singular, 1, ROWS * REAL_EPSILON, "v is an eigenvector of A'A");
    print_checksum(sum);
    return 0;
}
