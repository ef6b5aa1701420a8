// 2D convolution: a weighted 5 x 5 neighbourhood sum at every point of an image.
#include "../harness.h"

enum { RADIUS = 2, SPAN = 2 * RADIUS + 1, PASSES = 20 };

static void convolve(int width, const real *in, const real *weights, real *out)
{
    for (int y = RADIUS; y < width - RADIUS; y++)
        for (int x = RADIUS; x < width - RADIUS; x++) {
            real sum = 0;
            for (int dy = 0; dy < SPAN; dy++)
                for (int dx = 0; dx < SPAN; dx++)
                    sum += weights[dy * SPAN + dx] * in[(y + dy - RADIUS) * width + x + dx - RADIUS];
            out[y * width + x] = sum;
        }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 335, 10000);
    int width = n + 2 * RADIUS;
    real *image = ALLOCATE(real, width * width), *previous = ALLOCATE(real, width * width);
    real weights[SPAN * SPAN];
    for (int i = 0; i < SPAN * SPAN; i++)
        weights[i] = 2 * random_real() / (SPAN * SPAN);
    for (int i = 0; i < width * width; i++)
        image[i] = previous[i] = random_real();

    for (int pass = 0; pass < PASSES; pass++) {
        real *next = previous;
        convolve(width, image, weights, next);
        previous = image;
        image = next;
    }

    for (int probe = 0; probe < 200; probe++) {
        int top = random_below(n);
        int corner = top * width + random_below(n);
        double expected = 0;
        for (int i = SPAN * SPAN - 1; i >= 0; i--)
            expected += (double)weights[i] * previous[corner + i / SPAN * width + i % SPAN];
        check_close(image[corner + RADIUS * width + RADIUS], expected, 32 * REAL_EPSILON * expected,
                    "a point is the weighted sum of its neighbourhood");
    }
    print_checksum(checksum(0, image, width * width * sizeof *image));
    free(image);
    free(previous);
    return 0;
}
