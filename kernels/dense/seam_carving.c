// The cheapest top-to-bottom seams through an energy map, each barred once found; the size is their number.
#include "../harness.h"

enum { ROWS = 280, COLUMNS = 380, WALL = 1 << 29 };

static uint8_t energy[ROWS][COLUMNS + 2];
static int32_t cost[ROWS + 1][COLUMNS + 2];

static void accumulate(void)
{
    for (int y = 0; y < ROWS; y++)
        for (int x = 1; x <= COLUMNS; x++) {
            int32_t least = cost[y][x];
            if (cost[y][x - 1] < least)
                least = cost[y][x - 1];
            if (cost[y][x + 1] < least)
                least = cost[y][x + 1];
            cost[y + 1][x] = least + energy[y][x];
        }
}

static int cheapest(const int32_t *row, int first, int last)
{
    int best = first;
    for (int x = first + 1; x <= last; x++)
        if (row[x] < row[best])
            best = x;
    return best;
}

int main(int argc, char **argv)
{
    int seams = size_argument(argc, argv, 150, 100000), previous = 0;
    for (int y = 0; y < ROWS; y++) {
        cost[y][0] = cost[y][COLUMNS + 1] = WALL;
        for (int x = 1; x <= COLUMNS; x++)
            energy[y][x] = random_below(200);
    }

    for (int seam = 0; seam < seams; seam++) {
        accumulate();
        int x = cheapest(cost[ROWS], 1, COLUMNS), promised = cost[ROWS][x], paid = 0;
        for (int y = ROWS - 1; y >= 0; y--) {
            paid += energy[y][x];
            energy[y][x] = 255;
            x = cheapest(cost[y], x - 1, x + 1);
        }
        check(paid == promised && paid >= previous, "each seam costs what the table says, and no less than the last");
        previous = paid;
    }
    print_checksum(checksum(0, cost, sizeof cost));
    return 0;
}
