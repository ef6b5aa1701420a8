// Exponential blurring of an image in place, by sweeps to the right, to the left, down and up.
#include "../harness.h"

struct image {
    int width, height;
    real *pixels;
};

static void blur(struct image *image, real keep)
{
    int w = image->width, h = image->height;
    real *p = image->pixels, take = 1 - keep;
    for (int y = 0; y < h; y++) {
        for (int x = 1; x < w; x++)
            p[y * w + x] = keep * p[y * w + x] + take * p[y * w + x - 1];
        for (int x = w - 2; x >= 0; x--)
            p[y * w + x] = keep * p[y * w + x] + take * p[y * w + x + 1];
    }
    for (int x = 0; x < w; x++) {
        for (int y = 1; y < h; y++)
            p[y * w + x] = keep * p[y * w + x] + take * p[(y - 1) * w + x];
        for (int y = h - 2; y >= 0; y--)
            p[y * w + x] = keep * p[y * w + x] + take * p[(y + 1) * w + x];
    }
}

int main(int argc, char **argv)
{
    enum { PASSES = 25 };
    const real keep = (real)0.75;
    int n = size_argument(argc, argv, 240, 8000);
    struct image image = {n, n, ALLOCATE(real, n * n)}, line = {n, 1, ALLOCATE(real, n)};
    for (int i = 0; i < n; i++)
        line.pixels[i] = 1 + random_real();
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++)
            image.pixels[y * n + x] = line.pixels[y] * line.pixels[x];

    for (int pass = 0; pass < PASSES; pass++) {
        blur(&image, keep);
        blur(&line, keep);
    }

    for (int y = 0; y < n; y++) {
        int x = random_below(n);
        check_close(image.pixels[y * n + x], line.pixels[y] * line.pixels[x], 16 * PASSES * REAL_EPSILON,
                    "a product of two lines blurs to the product of the blurred lines");
    }
    print_checksum(checksum(0, image.pixels, n * n * sizeof(real)));
    free(image.pixels);
    free(line.pixels);
    return 0;
}
