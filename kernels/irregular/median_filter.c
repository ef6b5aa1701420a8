// A 3x3 median filter that removes speckles from 8-bit frames of fixed size.
#include "../harness.h"

#define HEIGHT 240
#define WIDTH 320

static uint8_t frames[2][HEIGHT][WIDTH];

static uint8_t lesser(uint8_t a, uint8_t b)
{
    return a < b ? a : b;
}

static uint8_t greater(uint8_t a, uint8_t b)
{
    return a > b ? a : b;
}

static uint8_t middle(uint8_t a, uint8_t b, uint8_t c)
{
    return greater(lesser(a, b), lesser(greater(a, b), c));
}

// With each column sorted, the median is the middle of three candidates.
static void filter(uint8_t in[HEIGHT][WIDTH], uint8_t out[HEIGHT][WIDTH])
{
    for (int y = 1; y < HEIGHT - 1; y++) {
        for (int x = 1; x < WIDTH - 1; x++) {
            uint8_t low = 0, high = 255, centre[3];
            for (int k = 0; k < 3; k++) {
                uint8_t a = in[y - 1][x + k - 1], b = in[y][x + k - 1], c = in[y + 1][x + k - 1];
                low = greater(low, lesser(lesser(a, b), c));
                high = lesser(high, greater(greater(a, b), c));
                centre[k] = middle(a, b, c);
            }
            out[y][x] = middle(low, middle(centre[0], centre[1], centre[2]), high);
        }
    }
}

int main(int argc, char **argv)
{
    int count = size_argument(argc, argv, 54, 5000);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++)
            frames[0][y][x] = frames[1][y][x] = (uint8_t)((x ^ y) + random_below(64));

    for (int frame = 0; frame < count; frame++) {
        for (int speckle = 0; speckle < 500; speckle++) {
            uint32_t bits = random_bits();
            frames[frame % 2][(bits >> 20) % HEIGHT][(bits >> 8) % WIDTH] = (uint8_t)bits;
        }
        filter(frames[frame % 2], frames[1 - frame % 2]);
    }

    for (int probe = 0; probe < 5000; probe++) {
        int y = 1 + random_below(HEIGHT - 2);
        int x = 1 + random_below(WIDTH - 2);
        int below = 0, above = 0;
        for (int k = 0; k < 9; k++) {
            int difference = frames[1 - count % 2][y + k / 3 - 1][x + k % 3 - 1] - frames[count % 2][y][x];
            below += difference < 0;
            above += difference > 0;
        }
        check(below <= 4 && above <= 4, "at most four neighbours lie on either side of the median");
    }
    print_checksum(checksum(0, frames, sizeof frames));
    return 0;
}
