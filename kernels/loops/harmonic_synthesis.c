// The Legendre stage of a spherical harmonic transform: complex coefficients summed over a triangle of degrees.
// Sizes: small 36, large 205.
#include "../harness.h"

#include <complex.h>

#define LEVELS 4

typedef REAL _Complex wave;

// `basis` has a packed triangle for each latitude; within it, order m holds the degrees from m up.
void synthesise(int n, const real *basis, wave (*spectrum)[LEVELS], wave (*fourier)[LEVELS])
{
    int terms = n * (n + 1) / 2;
    for (int level = 0; level < LEVELS; level++)
        for (int m = 0; m < n; m++) {
            int start = m * n - m * (m + 1) / 2;
            for (int latitude = 0; latitude < n; latitude++) {
                wave sum = 0;
                for (int l = m; l < n; l++)
                    sum += basis[latitude * terms + start + l] * spectrum[start + l][level];
                fourier[latitude * n + m][level] = sum;
            }
        }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 36, 1000), passes = n > 90 ? 32 : 340, terms = n * (n + 1) / 2;
    typedef wave Column[LEVELS];
    Column *spectrum = ALLOCATE(Column, terms), *fourier = ALLOCATE(Column, n * n);
    // Random values stand in for the polynomials, which would take longer to tabulate than to use.
    real *basis = ALLOCATE(real, n * terms);
    for (int i = 0; i < n * terms; i++)
        basis[i] = random_real();
    for (int i = 0; i < terms * LEVELS; i++) {
        real re = random_real(), im = random_real();
        spectrum[i / LEVELS][i % LEVELS] = re + im * I;
    }

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        spectrum[pass % terms][0] = random_real();
        synthesise(n, basis, spectrum, fourier);
        sum = checksum(sum, fourier[random_below(n * n)], sizeof *fourier);
    }

    for (int level = 0; level < LEVELS; level++) {
        int latitude = random_below(n);
        double _Complex found = 0, expected = 0;
        for (int m = 0; m < n; m++)
            found += fourier[latitude * n + m][level];
        for (int i = 0; i < terms; i++)
            expected += (double)basis[latitude * terms + i] * spectrum[i][level];
        check_close(cabs(found - expected), 0, 4 * n * REAL_EPSILON * cabs(expected), "every term is counted once");
    }
    print_checksum(checksum(sum, fourier, n * n * sizeof *fourier));
    free(basis);
    free(spectrum);
    free(fourier);
    return 0;
}
