// The chain of ever smaller copies of an 8-bit texture, each pixel the rounded mean of four.
// Sizes: small 500, large 5400.
#include "../harness.h"

static void halve(const uint8_t *from, int side, uint8_t *to)
{
    for (int y = 0; y + 1 < side; y += 2) {
        const uint8_t *upper = from + y * side, *lower = upper + side;
        const uint8_t *end = to + side / 2;
        while (to < end) {
            *to++ = (uint8_t)((upper[0] + upper[1] + lower[0] + lower[1] + 2) >> 2);
            upper += 2;
            lower += 2;
        }
    }
}

// Each level is stored after the one before it.
void build_levels(uint8_t *level, int side)
{
    while (side > 1) {
        halve(level, side, level + side * side);
        level += side * side;
        side /= 2;
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 500, 30000), passes = n > 2000 ? 68 : 420, bytes = n * n + n * n / 3 + 4;
    uint8_t *texture = ALLOCATE(uint8_t, bytes);
    for (int i = 0; i < n * n; i += 4) {
        uint32_t bits = random_bits();
        memcpy(texture + i, &bits, sizeof bits);
    }

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        texture[pass % n] = (uint8_t)random_bits();
        build_levels(texture, n);
        sum = checksum(sum, &texture[random_below(bytes)], 1);
    }

    const uint8_t *level = texture;
    for (int side = n; side > 1; level += side * side, side /= 2)
        for (int y = 0; y < side / 2; y++) {
            int x = random_below(side / 2);
            double mean = 0;
            for (int corner = 0; corner < 4; corner++)
                mean += level[(2 * y + corner / 2) * side + 2 * x + corner % 2] / 4.0;
            check_close(level[side * side + y * (side / 2) + x], mean, 0.5, "a pixel is the mean of four");
        }
    print_checksum(checksum(sum, texture, bytes));
    free(texture);
    return 0;
}
