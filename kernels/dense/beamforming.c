// Complex antenna samples combined into beams by a matrix of complex weights.
#include "../harness.h"

struct phasor {
    real re, im;
};

static void form_beams(int beams, int antennas, int times, const struct phasor *restrict weight,
                       const struct phasor *restrict sample, struct phasor *restrict beam)
{
    for (int b = 0; b < beams; b++)
        for (int a = 0; a < antennas; a++) {
            struct phasor w = weight[b * antennas + a];
            for (int t = 0; t < times; t++) {
                struct phasor s = sample[a * times + t];
                beam[b * times + t].re += w.re * s.re + w.im * s.im;
                beam[b * times + t].im += w.re * s.im - w.im * s.re;
            }
        }
}

static struct phasor *random_phasors(int count)
{
    struct phasor *z = ALLOCATE(struct phasor, count);
    for (int i = 0; i < count; i++) {
        z[i].re = random_real() - (real)0.5;
        z[i].im = random_real() - (real)0.5;
    }
    return z;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 210, 3000), times = n + n / 2;
    struct phasor *weight = random_phasors(n * n), *sample = random_phasors(n * times);
    struct phasor *beam = ALLOCATE(struct phasor, n * times);

    form_beams(n, n, times, weight, sample, beam);

    for (int b = 0; b < n; b++) {
        int t = random_below(times);
        double both = 0;
        for (int a = 0; a < n; a++) {
            struct phasor w = weight[b * n + a], s = sample[a * times + t];
            both += ((double)w.re - w.im) * s.re + ((double)w.re + w.im) * s.im;
        }
        check_close(beam[b * times + t].re + beam[b * times + t].im, both, 4 * n * REAL_EPSILON,
                    "the two parts add up as a real form predicts");
    }
    print_checksum(checksum(0, beam, n * times * sizeof *beam));
    free(weight);
    free(sample);
    free(beam);
    return 0;
}
