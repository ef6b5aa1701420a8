// The reversible 5/3 wavelet transform of a signal and its inverse, by lifting over all scales.
#include "../harness.h"

#define ROUNDS 200

// Leaves the (n + 1) / 2 smooth values in front of the details.
static void analyse(int *signal, int *scratch, int n)
{
    int details = n / 2, smooths = n - details, *detail = scratch + smooths;
    for (int i = 0; i < details; i++) {
        int next = 2 * i + 2 < n ? signal[2 * i + 2] : signal[2 * i];
        detail[i] = signal[2 * i + 1] - ((signal[2 * i] + next) >> 1);
    }
    for (int i = 0; i < smooths; i++)
        scratch[i] = signal[2 * i] + ((detail[i ? i - 1 : 0] + detail[i < details ? i : i - 1] + 2) >> 2);
    memcpy(signal, scratch, n * sizeof *signal);
}

static void synthesise(int *signal, int *scratch, int n)
{
    int details = n / 2, smooths = n - details;
    const int *detail = signal + smooths;
    for (int i = 0; i < smooths; i++)
        scratch[2 * i] = signal[i] - ((detail[i ? i - 1 : 0] + detail[i < details ? i : i - 1] + 2) >> 2);
    for (int i = 1; i < n; i += 2)
        scratch[i] = detail[i / 2] + ((scratch[i - 1] + scratch[i + 1 < n ? i + 1 : i - 1]) >> 1);
    memcpy(signal, scratch, n * sizeof *signal);
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 36000, 2000000);
    int *original = ALLOCATE(int, n), *signal = ALLOCATE(int, n), *scratch = ALLOCATE(int, n);
    for (int i = 0, level = 0; i < n; i++) {
        level += random_below(201) - 100 - level / 64;
        original[i] = signal[i] = level;
    }

    uint64_t sum = 0;
    for (int round = 0; round < ROUNDS; round++) {
        int click = random_below(n), lengths[32], scales = 0;
        original[click] = signal[click] = random_below(2000);
        for (int length = n; length > 1; length = (length + 1) / 2) {
            analyse(signal, scratch, length);
            lengths[scales++] = length;
        }
        if (click % 2 && click + 1 < n) {
            double bend = original[click] - (original[click - 1] + original[click + 1]) / 2.0;
            check_close(signal[(n + 1) / 2 + click / 2], bend, 0.5, "a detail is the distance from a line");
        }
        sum = checksum(sum, signal, (round == ROUNDS - 1 ? n : n / 64 + 1) * sizeof *signal);
        while (scales > 0)
            synthesise(signal, scratch, lengths[--scales]);
    }

    check(memcmp(signal, original, n * sizeof *signal) == 0, "the inverse restores the signal exactly");
    print_checksum(sum);
    free(original);
    free(signal);
    free(scratch);
    return 0;
}
