// Exhaustive block matching between two video frames, by sums of absolute differences.
#include "../harness.h"

enum { BLOCK = 16, RANGE = 16, ACROSS = 20, STRIDE = ACROSS * BLOCK + 2 * RANGE };

typedef struct {
    int dx, dy, cost;
} Motion;

static int block_difference(const uint8_t *a, const uint8_t *b, int stride)
{
    int sum = 0;
    for (int y = 0; y < BLOCK; y++, a += stride, b += stride)
        for (int x = 0; x < BLOCK; x++)
            sum += abs(a[x] - b[x]);
    return sum;
}

static Motion best_match(const uint8_t *block, const uint8_t *reference, int stride)
{
    Motion best = {0, 0, INT32_MAX};
    for (int dy = -RANGE; dy <= RANGE; dy++) {
        for (int dx = -RANGE; dx <= RANGE; dx++) {
            int cost = block_difference(block, reference + dy * stride + dx, stride);
            if (cost < best.cost)
                best = (Motion){dx, dy, cost};
        }
    }
    return best;
}

static int corner_of(int block)
{
    return (RANGE + block / ACROSS * BLOCK) * STRIDE + RANGE + block % ACROSS * BLOCK;
}

int main(int argc, char **argv)
{
    int blocks = size_argument(argc, argv, 2000, 100000);
    int pixels = ((blocks + ACROSS - 1) / ACROSS * BLOCK + 2 * RANGE) * STRIDE;
    uint8_t *reference = ALLOCATE(uint8_t, pixels), *current = ALLOCATE(uint8_t, pixels);
    Motion *planted = ALLOCATE(Motion, blocks), *found = ALLOCATE(Motion, blocks);
    for (int i = 0; i < pixels; i++)
        reference[i] = random_bits() >> 25;
    for (int b = 0; b < blocks; b++) {
        int dx = random_below(2 * RANGE + 1) - RANGE;
        int dy = random_below(2 * RANGE + 1) - RANGE;
        int brighter = random_below(8);
        planted[b] = (Motion){dx, dy, brighter * BLOCK * BLOCK};
        for (int y = 0, at = corner_of(b); y < BLOCK; y++, at += STRIDE)
            for (int x = 0; x < BLOCK; x++)
                current[at + x] = reference[at + dy * STRIDE + dx + x] + brighter;
    }

    for (int b = 0; b < blocks; b++)
        found[b] = best_match(current + corner_of(b), reference + corner_of(b), STRIDE);

    check(memcmp(found, planted, blocks * sizeof *found) == 0, "the planted motions and costs are found");
    print_checksum(checksum(0, found, blocks * sizeof *found));
    free(reference);
    free(current);
    free(planted);
    free(found);
    return 0;
}
