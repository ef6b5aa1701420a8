// The 8 x 8 discrete cosine transform of every block of a changing picture; the size is the number of frames.
#include "../harness.h"

#define B 8

static real basis[B][B];

static void transform_block(const unsigned char *pixels, real *coefficients, int stride)
{
    real rows[B][B];
    int x, y, u, v;

    for (y = 0; y < B; y++)
        for (u = 0; u < B; u++) {
            real total = 0;
            for (x = 0; x < B; x++)
                total += basis[u][x] * (pixels[y * stride + x] - 128);
            rows[y][u] = total;
        }
    for (u = 0; u < B; u++)
        for (v = 0; v < B; v++) {
            real total = 0;
            for (y = 0; y < B; y++)
                total += basis[v][y] * rows[y][u];
            coefficients[v * stride + u] = total;
        }
}

static void transform_picture(const unsigned char *pixels, real *coefficients, int width, int height)
{
    for (int top = 0; top < height; top += B)
        for (int left = 0; left < width; left += B)
            transform_block(pixels + top * width + left, coefficients + top * width + left, width);
}

int main(int argc, char **argv)
{
    int frames = size_argument(argc, argv, 50, 1000000), width = 320, height = 240;
    unsigned char *pixels = ALLOCATE(unsigned char, width * height);
    real *coefficients = ALLOCATE(real, width * height);
    for (int u = 0; u < B; u++)
        for (int x = 0; x < B; x++)
            basis[u][x] = sqrt((u ? 2.0 : 1.0) / B) * cos((2 * x + 1) * u * PI / (2 * B));
    for (int i = 0; i < width * height; i++)
        pixels[i] = random_below(256);

    uint64_t sum = 0;
    for (int frame = 0; frame < frames; frame++) {
        int y = random_below(height), x = random_below(width);
        pixels[y * width + x] ^= 0x55;

        transform_picture(pixels, coefficients, width, height);

        const real *block = coefficients + (y - y % B) * width + x - x % B;
        double restored = 128;
        for (int v = 0; v < B; v++)
            for (int u = 0; u < B; u++)
                restored += (double)block[v * width + u] * basis[v][y % B] * basis[u][x % B];
        check_close(restored, pixels[y * width + x], 256 * 4 * B * REAL_EPSILON, "the inverse restores a pixel");
        sum = checksum(sum, coefficients + y * width, width * sizeof(real));
    }
    print_checksum(checksum(sum, coefficients, width * height * sizeof(real)));
    free(pixels);
    free(coefficients);
    return 0;
}
