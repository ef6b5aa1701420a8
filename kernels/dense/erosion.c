// Grey-level erosion of an 8-bit image by squares of several sizes, along the rows and then down the columns.
#include "../harness.h"

static void erode(int n, int span, const uint8_t *in, uint8_t *across, uint8_t *out)
{
    int valid = n - span + 1;
    for (int y = 0; y < n; y++)
        for (int x = 0; x < valid; x++) {
            uint8_t darkest = 255;
            for (int k = 0; k < span; k++)
                darkest = in[y * n + x + k] < darkest ? in[y * n + x + k] : darkest;
            across[y * n + x] = darkest;
        }
    for (int y = 0; y < valid; y++)
        for (int x = 0; x < valid; x++) {
            uint8_t darkest = 255;
            for (int k = 0; k < span; k++)
                darkest = across[(y + k) * n + x] < darkest ? across[(y + k) * n + x] : darkest;
            out[y * n + x] = darkest;
        }
}

int main(int argc, char **argv)
{
    enum { WIDEST = 15 };
    int n = size_argument(argc, argv, 490, 10000) + WIDEST;
    uint8_t *in = ALLOCATE(uint8_t, n * n), *across = ALLOCATE(uint8_t, n * n), *out = ALLOCATE(uint8_t, n * n);
    for (int i = 0; i < n * n; i++)
        in[i] = random_bits() >> 24;

    uint64_t sum = 0;
    for (int span = 3; span <= WIDEST; span += 2) {
        erode(n, span, in, across, out);
        for (int probe = 0; probe < 40; probe++) {
            int y = random_below(n - span + 1), x = random_below(n - span + 1), reached = 0;
            for (int k = 0; k < span * span; k++) {
                int pixel = in[(y + k / span) * n + x + k % span];
                check(pixel >= out[y * n + x], "nothing in the square is darker");
                reached |= pixel == out[y * n + x];
            }
            check(reached, "the value comes from the square");
        }
        sum = checksum(sum, out, n * n);
    }
    print_checksum(sum);
    free(in);
    free(across);
    free(out);
    return 0;
}
