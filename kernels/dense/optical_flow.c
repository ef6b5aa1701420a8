// The motion between two frames at every pixel, by Horn and Schunck's iteration; the size is the number of pairs.
#include "../harness.h"

enum { HEIGHT = 120, WIDTH = 160, ITERATIONS = 200 };

static real first[HEIGHT][WIDTH], second[HEIGHT][WIDTH];
static real ix[HEIGHT][WIDTH], iy[HEIGHT][WIDTH], it[HEIGHT][WIDTH];
static real u[HEIGHT][WIDTH], v[HEIGHT][WIDTH], mean_u[HEIGHT][WIDTH], mean_v[HEIGHT][WIDTH];

static void draw(real frame[HEIGHT][WIDTH], double shift_x, double shift_y)
{
    real across[WIDTH];
    for (int x = 0; x < WIDTH; x++)
        across[x] = 3 * sin(0.35 * (x - shift_x));
    for (int y = 0; y < HEIGHT; y++) {
        real down = 3 * cos(0.3 * (y - shift_y));
        for (int x = 0; x < WIDTH; x++)
            frame[y][x] = 10 + across[x] + down;
    }
}

static void estimate_flow(real smoothness)
{
    for (int y = 1; y < HEIGHT - 1; y++)
        for (int x = 1; x < WIDTH - 1; x++) {
            ix[y][x] = (first[y][x + 1] - first[y][x - 1] + second[y][x + 1] - second[y][x - 1]) / 4;
            iy[y][x] = (first[y + 1][x] - first[y - 1][x] + second[y + 1][x] - second[y - 1][x]) / 4;
            it[y][x] = second[y][x] - first[y][x];
            u[y][x] = v[y][x] = 0;
        }

    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        for (int y = 1; y < HEIGHT - 1; y++)
            for (int x = 1; x < WIDTH - 1; x++) {
                mean_u[y][x] = (u[y - 1][x] + u[y + 1][x] + u[y][x - 1] + u[y][x + 1]) / 4;
                mean_v[y][x] = (v[y - 1][x] + v[y + 1][x] + v[y][x - 1] + v[y][x + 1]) / 4;
            }
        for (int y = 1; y < HEIGHT - 1; y++)
            for (int x = 1; x < WIDTH - 1; x++) {
                real mismatch = ix[y][x] * mean_u[y][x] + iy[y][x] * mean_v[y][x] + it[y][x];
                real step = mismatch / (smoothness + ix[y][x] * ix[y][x] + iy[y][x] * iy[y][x]);
                u[y][x] = mean_u[y][x] - ix[y][x] * step;
                v[y][x] = mean_v[y][x] - iy[y][x] * step;
            }
    }
}

int main(int argc, char **argv)
{
    int pairs = size_argument(argc, argv, 3, 100000);
    draw(first, 0, 0);

    uint64_t sum = 0;
    for (int pair = 0; pair < pairs; pair++) {
        double shift_x = 0.2 + random_real() / 2, shift_y = -0.2 - random_real() / 2;
        draw(second, shift_x, shift_y);

        estimate_flow(0.5);

        // The still border holds the flow back near it, and the differences are only accurate to about 3%.
        for (int probe = 0; probe < 100; probe++) {
            int y = 25 + random_below(HEIGHT - 50), x = 25 + random_below(WIDTH - 50);
            check_close(u[y][x], shift_x, 0.04, "the flow across is the shift of the picture");
            check_close(v[y][x], shift_y, 0.04, "the flow down is the shift of the picture");
        }
        sum = checksum(checksum(sum, u, sizeof u), v, sizeof v);
    }
    print_checksum(sum);
    return 0;
}
