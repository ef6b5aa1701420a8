// Taubin's smoothing of a long series, by steps that shrink it and swell it in turn.
// Sizes: small 16000, large 2400000.
#include "../harness.h"

#define SHRINK ((real)0.5)
#define SWELL ((real)-0.53)

void smooth(size_t n, int steps, real *x, real *half)
{
    while (steps-- > 0) {
        for (size_t i = 1; i + 1 < n; i++)
            half[i] = x[i] + SHRINK * ((x[i - 1] + x[i + 1]) / 2 - x[i]);
        for (size_t i = 1; i + 1 < n; i++)
            x[i] = half[i] + SWELL * ((half[i - 1] + half[i + 1]) / 2 - half[i]);
    }
}

// The series' component along sin(angle * i).
static double component(int n, const real *x, double angle)
{
    double turn_c = cos(angle), turn_s = sin(angle), c = 1, s = 0, total = 0;
    for (int i = 0; i < n; i++) {
        total += s * x[i];
        double next = c * turn_c - s * turn_s;
        s = s * turn_c + c * turn_s;
        c = next;
    }
    return total;
}

int main(int argc, char **argv)
{
    int inside = size_argument(argc, argv, 16000, 100000000), steps = inside > 200000 ? 140 : 1500, n = inside + 2;
    real *x = ALLOCATE(real, n), *half = ALLOCATE(real, n);
    for (int i = 1; i + 1 < n; i++)
        x[i] = random_real() - (real)0.5;
    double angle = PI * (n / 10 + 1) / (n - 1), before = component(n, x, angle);

    // Where the series is very short, even its slowest wave would fade to a denormal.
    steps = inside < 16 ? 20 : steps;
    smooth(n, steps, x, half);

    double k = 1 - cos(angle), gain = pow((1 - SHRINK * k) * (1 - SWELL * k), steps);
    check_close(component(n, x, angle), gain * before, (n + steps) * (8 * REAL_EPSILON + sqrt(n) * DBL_EPSILON),
                "a wave has its known gain");
    print_checksum(checksum(0, x, n * sizeof *x));
    free(x);
    free(half);
    return 0;
}
