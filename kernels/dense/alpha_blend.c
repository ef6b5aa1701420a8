// Compositing translucent RGBA layers over a canvas in 8-bit arithmetic; the size is the number of layers.
#include "../harness.h"

enum { WIDTH = 320, HEIGHT = 200, SLACK = 40 };

typedef struct {
    uint8_t colour[3], alpha;
} pixel;

static pixel canvas[HEIGHT][WIDTH], texture[HEIGHT + SLACK][WIDTH + SLACK];

static uint8_t mix(unsigned over, unsigned under, unsigned alpha)
{
    unsigned scaled = over * alpha + under * (255 - alpha) + 128;
    return (scaled + (scaled >> 8)) >> 8;
}

static void composite(int top, int left)
{
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            const pixel *over = &texture[top + y][left + x];
            for (int c = 0; c < 3; c++)
                canvas[y][x].colour[c] = mix(over->colour[c], canvas[y][x].colour[c], over->alpha);
            canvas[y][x].alpha = mix(255, canvas[y][x].alpha, over->alpha);
        }
}

int main(int argc, char **argv)
{
    int layers = size_argument(argc, argv, 71, 100000);
    for (int y = 0; y < HEIGHT + SLACK; y++)
        for (int x = 0; x < WIDTH + SLACK; x++) {
            uint32_t bits = random_bits();
            texture[y][x] = (pixel){{bits & 255, bits >> 8 & 255, bits >> 16 & 255}, bits >> 26};
        }

    for (int layer = 0; layer < layers; layer++) {
        int top = random_below(SLACK), left = random_below(SLACK), y = random_below(HEIGHT), x = random_below(WIDTH);
        pixel under = canvas[y][x], over = texture[top + y][left + x];
        composite(top, left);
        for (int c = 0; c < 3; c++)
            check_close(canvas[y][x].colour[c] - under.colour[c],
                        (over.colour[c] - under.colour[c]) * over.alpha / 255.0, 0.5, "the blend is rounded correctly");
    }
    print_checksum(checksum(0, canvas, sizeof canvas));
    return 0;
}
