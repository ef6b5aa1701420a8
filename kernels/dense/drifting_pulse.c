// A pulse carried round a ring by the Lax-Wendroff scheme; the size is the number of pairs of time steps.
#include "../harness.h"

#define CELLS 3000

static real u[CELLS + 2], v[CELLS + 2];

static void advance(int pairs, real courant)
{
    real behind = courant * (courant + 1) / 2, ahead = courant * (courant - 1) / 2, here = 1 - behind - ahead;
    for (int t = 0; t < pairs; t++) {
        u[0] = u[CELLS];
        u[CELLS + 1] = u[1];
        for (int i = 1; i <= CELLS; i++)
            v[i] = behind * u[i - 1] + here * u[i] + ahead * u[i + 1];
        v[0] = v[CELLS];
        v[CELLS + 1] = v[1];
        for (int i = 1; i <= CELLS; i++)
            u[i] = behind * v[i - 1] + here * v[i] + ahead * v[i + 1];
    }
}

int main(int argc, char **argv)
{
    int pairs = size_argument(argc, argv, 4600, 100000);
    const double courant = 0.375, k = 2 * PI / CELLS;
    for (int i = 1; i <= CELLS; i++)
        u[i] = 2 + cos(k * i);

    advance(pairs, courant);

    // Each step multiplies a harmonic by a known complex factor.
    double loss = 2 * pow(courant * sin(k / 2), 2), turn = courant * sin(k);
    double height = pow(hypot(1 - loss, turn), 2 * pairs), phase = 2 * pairs * atan2(turn, 1 - loss);
    for (int i = 1; i <= CELLS; i++)
        check_close(u[i], 2 + height * cos(k * i - phase), (16 + 4 * pairs) * REAL_EPSILON,
                    "the pulse moves as Fourier analysis predicts");
    print_checksum(checksum(0, u, sizeof u));
    return 0;
}
