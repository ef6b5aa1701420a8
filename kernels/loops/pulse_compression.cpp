// Radar pulse compression: complex echoes correlated with the chirp that was sent.
// Sizes: small 8000, large 1100000.
#include "../harness.h"

#include <complex>
#include <vector>

using Complex = std::complex<real>;
using Signal = std::vector<Complex>;

template <typename T>
void correlate(const std::vector<T> &echo, const std::vector<T> &pulse, std::vector<T> &profile)
{
    for (size_t lag = 0; lag + pulse.size() <= echo.size(); ++lag) {
        T sum = 0;
        for (size_t k = 0; k < pulse.size(); ++k)
            sum += echo[lag + k] * std::conj(pulse[k]);
        profile[lag] = sum;
    }
}

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 8000, 20000000), passes = n > 90000 ? 3 : 18, taps = 80;
    Signal echo(n + taps - 1), pulse(taps), profile(n);
    for (auto &sample : echo) {
        const real re = random_real(), im = random_real();
        sample = Complex(re, im);
    }
    Complex phase = 1, turn = 1;
    for (auto &sample : pulse) {
        sample = phase;
        turn *= Complex(real(0.9992), real(0.04));
        phase *= turn;
    }

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        echo[pass % n] = random_real();
        correlate(echo, pulse, profile);
        sum = checksum(sum, &profile[random_below(n)], sizeof(Complex));
    }

    for (int probe = 0; probe < 32; probe++) {
        const int lag = probe ? random_below(n) : n - 1;
        double re = 0, im = 0;
        for (int k = 0; k < taps; k++) {
            const std::complex<double> e = echo[lag + k], p = pulse[k];
            re += e.real() * p.real() + e.imag() * p.imag();
            im += e.imag() * p.real() - e.real() * p.imag();
        }
        check_close(hypot(profile[lag].real() - re, profile[lag].imag() - im), 0, 16 * taps * REAL_EPSILON,
                    "real arithmetic gives the same");
    }
    print_checksum(checksum(sum, profile.data(), n * sizeof(Complex)));
    return 0;
}
