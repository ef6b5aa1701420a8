// A fully connected neural layer in 8-bit integers with 32-bit sums; the size is the number of inputs.
#include "../harness.h"

enum { FEATURES = 600, NEURONS = 250, SHIFT = 11 };

static int8_t weights[NEURONS][FEATURES];
static int32_t bias[NEURONS];

static int64_t infer(const uint8_t *input, uint8_t *output)
{
    int64_t activity = 0;
    for (int n = 0; n < NEURONS; n++) {
        int32_t level = bias[n];
        for (int f = 0; f < FEATURES; f++)
            level += weights[n][f] * input[f];
        activity += level;
        level = level < 0 ? 0 : level >> SHIFT;
        output[n] = level > 255 ? 255 : level;
    }
    return activity;
}

int main(int argc, char **argv)
{
    int inputs = size_argument(argc, argv, 510, 100000);
    int32_t influence[FEATURES] = {0}, resting = 0;
    for (int n = 0; n < NEURONS; n++) {
        resting += bias[n] = random_below(20000);
        for (int f = 0; f < FEATURES; f++)
            influence[f] += weights[n][f] = (int8_t)(random_below(255) - 127);
    }

    uint64_t sum = 0;
    for (int i = 0; i < inputs; i++) {
        uint8_t input[FEATURES], output[NEURONS];
        int64_t expected = resting;
        for (int f = 0; f < FEATURES; f++) {
            input[f] = random_bits() >> 24;
            expected += influence[f] * input[f];
        }
        check(infer(input, output) == expected, "the total activity is linear in the input");
        sum = checksum(sum, output, sizeof output);
    }
    print_checksum(sum);
    return 0;
}
