// The C twin of pulse_compression.
// Sizes: small 8000, large 1100000.
#include "../harness.h"

#include <complex.h>

typedef REAL _Complex sample;
#define CONJUGATE BY_PRECISION(conjf, conj)

void correlate(const sample *echo, size_t length, const sample *pulse, size_t taps, sample *profile)
{
    for (size_t lag = 0; lag + taps <= length; ++lag) {
        sample sum = 0;
        for (size_t k = 0; k < taps; ++k)
            sum += echo[lag + k] * CONJUGATE(pulse[k]);
        profile[lag] = sum;
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 8000, 20000000), passes = n > 90000 ? 3 : 18, taps = 80;
    sample *echo = ALLOCATE(sample, n + taps - 1), *pulse = ALLOCATE(sample, taps), *profile = ALLOCATE(sample, n);
    for (int i = 0; i < n + taps - 1; i++) {
        real re = random_real(), im = random_real();
        echo[i] = re + im * I;
    }
    sample phase = 1, turn = 1;
    for (int k = 0; k < taps; k++) {
        pulse[k] = phase;
        turn *= (real)0.9992 + (real)0.04 * I;
        phase *= turn;
    }

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        echo[pass % n] = random_real();
        correlate(echo, n + taps - 1, pulse, taps, profile);
        sum = checksum(sum, &profile[random_below(n)], sizeof *profile);
    }

    for (int probe = 0; probe < 32; probe++) {
        int lag = probe ? random_below(n) : n - 1;
        double re = 0, im = 0;
        for (int k = 0; k < taps; k++) {
            double _Complex e = echo[lag + k], p = pulse[k];
            re += creal(e) * creal(p) + cimag(e) * cimag(p);
            im += cimag(e) * creal(p) - creal(e) * cimag(p);
        }
        check_close(hypot(creal(profile[lag]) - re, cimag(profile[lag]) - im), 0, 16 * taps * REAL_EPSILON,
                    "real arithmetic gives the same");
    }
    print_checksum(checksum(sum, profile, n * sizeof *profile));
    free(echo);
    free(pulse);
    free(profile);
    return 0;
}
