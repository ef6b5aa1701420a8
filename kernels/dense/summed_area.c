// Box sums over a changing 8-bit image, read from its table of summed areas.
#include "../harness.h"

enum { BOX = 9, FRAMES = 70 };

static void integrate(size_t n, const uint8_t *image, uint32_t *table)
{
    for (size_t y = 0; y < n; y++) {
        uint32_t running = 0;
        for (size_t x = 0; x < n; x++) {
            running += image[y * n + x];
            table[(y + 1) * (n + 1) + x + 1] = table[y * (n + 1) + x + 1] + running;
        }
    }
}

static void box_sums(size_t n, const uint32_t *table, uint16_t *sums)
{
    for (size_t y = 0; y + BOX <= n; y++) {
        const uint32_t *top = table + y * (n + 1), *bottom = top + BOX * (n + 1);
        for (size_t x = 0; x + BOX <= n; x++)
            sums[y * n + x] = bottom[x + BOX] - bottom[x] - top[x + BOX] + top[x];
    }
}

int main(int argc, char **argv)
{
    size_t n = size_argument(argc, argv, 450, 10000) + BOX;
    uint8_t *image = ALLOCATE(uint8_t, n * n);
    uint16_t *sums = ALLOCATE(uint16_t, n * n);
    uint32_t *table = ALLOCATE(uint32_t, (n + 1) * (n + 1));
    for (size_t i = 0; i < n * n; i++)
        image[i] = random_bits() >> 24;

    for (int frame = 0; frame < FRAMES; frame++) {
        size_t y = random_below(n - BOX + 1), x = random_below(n - BOX + 1);
        image[y * n + x] ^= 255;
        integrate(n, image, table);
        box_sums(n, table, sums);
        int direct = 0;
        for (int k = 0; k < BOX * BOX; k++)
            direct += image[(y + k / BOX) * n + x + k % BOX];
        check(sums[y * n + x] == direct, "adding up the box gives the same");
    }
    print_checksum(checksum(0, sums, n * n * sizeof *sums));
    free(image);
    free(sums);
    free(table);
    return 0;
}
