// Conway's game of life on a square of bytes with a dead border.
#include "../harness.h"

enum { GENERATIONS = 60 };

static void evolve(int side, const unsigned char *now, unsigned char *next)
{
    for (int y = 1; y < side - 1; y++) {
        const unsigned char *above = now + (y - 1) * side, *row = above + side, *below = row + side;
        for (int x = 1; x < side - 1; x++) {
            int around = above[x - 1] + above[x] + above[x + 1] + row[x - 1] + row[x + 1] + below[x - 1] +
                         below[x] + below[x + 1];
            next[y * side + x] = (around == 3) | ((around == 2) & row[x]);
        }
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 400, 10000), side = n + 2;
    unsigned char *now = ALLOCATE(unsigned char, side * side), *next = ALLOCATE(unsigned char, side * side);
    for (int y = 1; y <= n; y++)
        for (int x = 1; x <= n; x++)
            now[y * side + x] = random_below(3) == 0;

    for (int generation = 0; generation < GENERATIONS; generation++) {
        evolve(side, now, next);
        for (int probe = 0; probe < 40; probe++) {
            int y = 1 + random_below(n), x = 1 + random_below(n), block = 0;
            for (int k = 0; k < 9; k++)
                block += now[(y + k / 3 - 1) * side + x + k % 3 - 1];
            int alive = block == 4 ? now[y * side + x] : block == 3;
            check(next[y * side + x] == alive, "the rule holds when stated for the block of nine");
        }
        unsigned char *old = now;
        now = next;
        next = old;
    }
    print_checksum(checksum(0, now, side * side));
    free(now);
    free(next);
    return 0;
}
