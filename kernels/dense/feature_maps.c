// A convolutional neural layer of 3 x 3 filters over many channels, with a rectifier; the size is the batch.
#include "../harness.h"

#define INPUTS 20
#define OUTPUTS 24
#define SIDE 30

static real filter[OUTPUTS][INPUTS][3][3], in[INPUTS][SIDE + 2][SIDE + 2], out[OUTPUTS][SIDE][SIDE];

static void forward(void)
{
    for (int o = 0; o < OUTPUTS; o++)
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++) {
                real level = 0;
                for (int c = 0; c < INPUTS; c++)
                    for (int v = 0; v < 3; v++)
                        for (int u = 0; u < 3; u++)
                            level += filter[o][c][v][u] * in[c][y + v][x + u];
                out[o][y][x] = level > 0 ? level : 0;
            }
}

int main(int argc, char **argv)
{
    int batch = size_argument(argc, argv, 6, 10000);
    for (int o = 0; o < OUTPUTS; o++)
        for (int k = 0; k < 9 * INPUTS; k++)
            filter[o][k / 9][k / 3 % 3][k % 3] = random_real() - (real)0.45;

    uint64_t sum = 0;
    for (int image = 0; image < batch; image++) {
        for (int c = 0; c < INPUTS; c++)
            for (int y = 1; y <= SIDE; y++)
                for (int x = 1; x <= SIDE; x++)
                    in[c][y][x] = random_real();
        forward();
        for (int o = 0; o < OUTPUTS; o++) {
            int y = random_below(SIDE), x = random_below(SIDE);
            double level = 0;
            for (int k = 0; k < 9 * INPUTS; k++) {
                int c = k % INPUTS, v = k / INPUTS % 3, u = k / INPUTS / 3;
                level += (double)filter[o][c][v][u] * in[c][y + v][x + u];
            }
            check_close(out[o][y][x], fmax(level, 0), 400 * REAL_EPSILON, "another order of summing agrees");
        }
        sum = checksum(sum, out, sizeof out);
    }
    print_checksum(sum);
    return 0;
}
