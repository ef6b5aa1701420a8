// Floyd-Steinberg error diffusion of a grey image to ever fewer levels.
#include "../harness.h"

// Errors are kept in sixteenths of a grey value, in rows with one spare cell at each end.
static void dither(int height, int width, uint8_t in[height][width], uint8_t out[height][width], int levels)
{
    int step = 255 / (levels - 1);
    int errors[2][width + 2];
    memset(errors, 0, sizeof errors);
    for (int y = 0; y < height; y++) {
        int *here = errors[y % 2] + 1, *below = errors[1 - y % 2] + 1;
        memset(below - 1, 0, sizeof errors[0]);
        for (int x = 0; x < width; x++) {
            int wanted = 16 * in[y][x] + here[x];
            int level = (wanted + 8 * step) / (16 * step);
            level = level < 0 ? 0 : level >= levels ? levels - 1 : level;
            out[y][x] = (uint8_t)(level * step);
            int error = wanted - 16 * out[y][x];
            int left = error * 3 / 16, down = error * 5 / 16, right = error / 16;
            below[x - 1] += left;
            below[x] += down;
            below[x + 1] += right;
            here[x + 1] += error - left - down - right;
        }
    }
}

int main(int argc, char **argv)
{
    int height = size_argument(argc, argv, 500, 20000), width = height < 512 ? height + 128 : 640;
    uint8_t(*grey)[width] = allocate_zeroed(height, width);
    uint8_t(*dots)[width] = allocate_zeroed(height, width);
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            grey[y][x] = (uint8_t)(30 + 60 * x / width + random_below(30));

    uint64_t sum = 0;
    for (int levels = 17; levels >= 2; levels--) {
        dither(height, width, grey, dots, levels);
        sum = checksum(sum, dots, height * sizeof *dots);
    }

    long lost = 0;
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            check(dots[y][x] == 0 || dots[y][x] == 255, "two levels are black and white");
            lost += grey[y][x] - dots[y][x];
        }
    }
    check(labs(lost) <= 128L * (height + width), "brightness is lost only at the edges");
    print_checksum(sum);
    free(grey);
    free(dots);
    return 0;
}
