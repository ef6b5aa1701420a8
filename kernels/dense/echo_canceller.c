// An adaptive filter that learns an echo by normalised least mean squares; the size is the number of calls.
#include "../harness.h"

// `far` has taps - 1 samples of history before its start.
static void cancel(const real *far, const real *heard, real *clean, int samples, real *weights, int taps)
{
    for (int t = 0; t < samples; t++) {
        real estimate = 0, power = (real)0.001;
        for (int k = 0; k < taps; k++) {
            estimate += weights[k] * far[t - k];
            power += far[t - k] * far[t - k];
        }
        clean[t] = heard[t] - estimate;
        real step = (real)0.8 * clean[t] / power;
        for (int k = 0; k < taps; k++)
            weights[k] += step * far[t - k];
    }
}

int main(int argc, char **argv)
{
    int calls = size_argument(argc, argv, 14, 100000), samples = 8000, taps = 200;
    real *signal = ALLOCATE(real, taps + samples), *far = signal + taps;
    real *heard = ALLOCATE(real, samples), *clean = ALLOCATE(real, samples);
    real *room = ALLOCATE(real, taps), *weights = ALLOCATE(real, taps);

    uint64_t sum = 0;
    for (int call = 0; call < calls; call++) {
        for (int t = 0; t < samples; t++) {
            far[t] = 2 * random_real() - 1;
            heard[t] = 0;
        }
        memset(room, 0, taps * sizeof *room);
        for (int reflection = 1; reflection <= 5; reflection++) {
            int delay = random_below(taps);
            real strength = (random_real() - (real)0.5) / reflection;
            room[delay] += strength;
            for (int t = 0; t < samples; t++)
                heard[t] += strength * far[t - delay];
        }

        cancel(far, heard, clean, samples, weights, taps);

        for (int k = 0; k < taps; k++)
            check_close(weights[k], room[k], 1e-6 + taps * REAL_EPSILON, "the filter has learnt the room");
        sum = checksum(checksum(sum, clean, samples * sizeof *clean), weights, taps * sizeof *weights);
    }
    print_checksum(sum);
    free(signal);
    free(heard);
    free(clean);
    free(room);
    free(weights);
    return 0;
}
