// A bank of FIR filters of several lengths over 16-bit samples, with 32-bit sums.
#include "../harness.h"

#define FILTERS 24
#define MOST_TAPS 128

static void convolve(const int16_t *restrict samples, const int16_t *restrict taps, int tap_count,
                     int32_t *restrict out, int out_count)
{
    for (int i = 0; i < out_count; i++) {
        int32_t sum = 0;
        for (int t = 0; t < tap_count; t++)
            sum += taps[t] * samples[i - t];
        out[i] = sum;
    }
}

// The polynomial with these coefficients at a point, modulo 2^32.
static uint32_t evaluate(const int16_t *coefficients, int count, uint32_t point)
{
    uint32_t value = 0;
    while (count--)
        value = value * point + (uint32_t)coefficients[count];
    return value;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 30000, 2000000);
    int16_t *padded = ALLOCATE(int16_t, n + 2 * MOST_TAPS), *samples = padded + MOST_TAPS;
    int32_t *out = ALLOCATE(int32_t, n + MOST_TAPS);
    int16_t taps[MOST_TAPS];
    for (int i = 0; i < n; i++)
        samples[i] = (int16_t)(random_below(8192) - 4096);
    uint32_t point = random_bits() | 1, of_samples = evaluate(samples, n, point);

    uint64_t sum = 0;
    for (int filter = 0; filter < FILTERS; filter++) {
        int tap_count = MOST_TAPS - 1 - 4 * filter, out_count = n + tap_count - 1;
        for (int t = 0; t < tap_count; t++)
            taps[t] = (int16_t)(random_below(4096) - 2048);
        convolve(samples, taps, tap_count, out, out_count);
        sum = checksum(sum, out, out_count * sizeof *out);

        if (filter % 8 == 0) {
            uint32_t of_out = 0;
            for (int i = out_count - 1; i >= 0; i--)
                of_out = of_out * point + (uint32_t)out[i];
            check(of_out == evaluate(taps, tap_count, point) * of_samples, "convolution multiplies polynomials");
        }
    }
    print_checksum(sum);
    free(padded);
    free(out);
    return 0;
}
