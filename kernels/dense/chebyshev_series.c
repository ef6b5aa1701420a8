// A short Chebyshev series evaluated at many points by Clenshaw's recurrence; the size is the number of series.
#include "../harness.h"

#define TERMS 10
#define POINTS 6000

void evaluate(const real *coefficient, const real *x, real *y, int count)
{
    for (int i = 0; i < count; i++) {
        real next = 0, after = 0;
        for (int k = TERMS - 1; k > 0; k--) {
            real current = coefficient[k] - after + 2 * x[i] * next;
            after = next;
            next = current;
        }
        y[i] = coefficient[0] - after + x[i] * next;
    }
}

int main(int argc, char **argv)
{
    int series = size_argument(argc, argv, 290, 100000);
    static real x[POINTS], y[POINTS];
    for (int i = 0; i < POINTS; i++)
        x[i] = 2 * random_real() - 1;

    uint64_t sum = 0;
    for (int s = 0; s < series; s++) {
        real coefficient[TERMS];
        for (int k = 0; k < TERMS; k++)
            coefficient[k] = random_real() / (k + 1);
        evaluate(coefficient, x, y, POINTS);

        int probe = random_below(POINTS);
        double angle = acos(x[probe]), expected = 0;
        for (int k = 0; k < TERMS; k++)
            expected += coefficient[k] * cos(k * angle);
        check_close(y[probe], expected, 100 * REAL_EPSILON, "the series is a sum of cosines");
        sum = checksum(sum, &y[probe], sizeof *y);
    }
    print_checksum(checksum(sum, y, sizeof y));
    return 0;
}
