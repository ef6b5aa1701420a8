// A sparse matrix in ELLPACK form applied again and again to a dense block of vectors.
#include "../harness.h"

#define SLOTS 7
#define LAYERS 100

static void apply(int rows, int width, const int *restrict neighbour, const real *restrict weight,
                  const real *restrict in, real *restrict out)
{
    for (int i = 0; i < rows; i++) {
        for (int c = 0; c < width; c++)
            out[i * width + c] = 0;
        for (int s = 0; s < SLOTS; s++) {
            const real *source = in + neighbour[i * SLOTS + s] * width;
            for (int c = 0; c < width; c++)
                out[i * width + c] += weight[i * SLOTS + s] * source[c];
        }
    }
}

int main(int argc, char **argv)
{
    int rows = size_argument(argc, argv, 2100, 200000);
    int width = rows < 24 ? rows + 1 : 24;
    int *neighbour = ALLOCATE(int, rows * SLOTS);
    real *weight = ALLOCATE(real, rows * SLOTS);
    real *now = ALLOCATE(real, rows * width), *before = ALLOCATE(real, rows * width);
    for (int i = 0; i < rows; i++) {
        real rest = 1;
        for (int s = 1; s < SLOTS; s++) {
            neighbour[i * SLOTS + s] = random_below(rows);
            weight[i * SLOTS + s] = random_real() / 128;
            rest -= weight[i * SLOTS + s];
        }
        neighbour[i * SLOTS] = i;
        weight[i * SLOTS] = rest;
        for (int c = 0; c < width; c++)
            now[i * width + c] = c ? random_real() : 1;
    }

    for (int layer = 0; layer < LAYERS; layer++) {
        real *out = before;
        before = now;
        now = out;
        apply(rows, width, neighbour, weight, before, now);
    }

    for (int i = 0; i < rows; i++) {
        check_close(now[i * width], 1, 8 * LAYERS * REAL_EPSILON, "averaging keeps a constant vector");
        int c = random_below(width);
        double expected = 0;
        for (int k = (i + 1) * SLOTS - 1; k >= i * SLOTS; k--)
            expected += (double)weight[k] * before[neighbour[k] * width + c];
        check_close(now[i * width + c], expected, 16 * REAL_EPSILON, "a probe equals its row's dot product");
    }
    print_checksum(checksum(0, now, (size_t)rows * width * sizeof *now));
    free(neighbour);
    free(weight);
    free(now);
    free(before);
    return 0;
}
