// Explicit heat conduction in a fixed-size plate with cold edges; the size is the number of time steps.
#include "../harness.h"

#define NX 250
#define NY 200

static real temperature[NX + 1][NY + 1], change[NX + 1][NY + 1];

static void advance(int steps, real rate)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < NX; i++)
            for (int j = 1; j < NY; j++)
                change[i][j] = rate * (temperature[i - 1][j] + temperature[i + 1][j] + temperature[i][j - 1] +
                                       temperature[i][j + 1] - 4 * temperature[i][j]);
        for (int i = 1; i < NX; i++)
            for (int j = 1; j < NY; j++)
                temperature[i][j] += change[i][j];
    }
}

// The temperature's component along the slowest mode, which decays at a known rate.
static double slowest_mode(void)
{
    double along_y[NY], component = 0;
    for (int j = 1; j < NY; j++)
        along_y[j] = sin(PI * j / NY);
    for (int i = 1; i < NX; i++) {
        double row = 0;
        for (int j = 1; j < NY; j++)
            row += along_y[j] * temperature[i][j];
        component += sin(PI * i / NX) * row;
    }
    return component;
}

int main(int argc, char **argv)
{
    int steps = size_argument(argc, argv, 620, 100000);
    const real rate = (real)0.2;
    for (int i = 1; i < NX; i++)
        for (int j = 1; j < NY; j++)
            temperature[i][j] = random_real();
    double before = slowest_mode();

    advance(steps, rate);

    double decay = 1 - rate * (4 - 2 * cos(PI / NX) - 2 * cos(PI / NY));
    check_close(slowest_mode() / before / pow(decay, steps), 1, (32 + 2 * steps) * REAL_EPSILON,
                "the slowest mode decays at its known rate");
    print_checksum(checksum(0, temperature, sizeof temperature));
    return 0;
}
