// The city-block distance from every pixel to the nearest marker, by a forward and a backward pass in place.
#include "../harness.h"

enum { MARKERS = 30, FRAMES = 30, FAR = 1 << 20 };

static inline int smaller(int a, int b)
{
    return a < b ? a : b;
}

static void spread(int n, int d[n + 2][n + 2])
{
    for (int y = 1; y <= n; y++)
        for (int x = 1; x <= n; x++)
            d[y][x] = smaller(d[y][x], 1 + smaller(d[y - 1][x], d[y][x - 1]));
    for (int y = n; y >= 1; y--)
        for (int x = n; x >= 1; x--)
            d[y][x] = smaller(d[y][x], 1 + smaller(d[y + 1][x], d[y][x + 1]));
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 450, 10000);
    int(*d)[n + 2] = allocate_zeroed(n + 2, sizeof *d);
    int marker_x[FRAMES * MARKERS], marker_y[FRAMES * MARKERS], markers = 0;
    for (int y = 0; y < n + 2; y++)
        for (int x = 0; x < n + 2; x++)
            d[y][x] = FAR;

    for (int frame = 0; frame < FRAMES; frame++) {
        for (int k = 0; k < MARKERS; k++, markers++) {
            marker_x[markers] = 1 + random_below(n);
            marker_y[markers] = 1 + random_below(n);
            d[marker_y[markers]][marker_x[markers]] = 0;
        }
        spread(n, d);
        for (int probe = 0; probe < 8; probe++) {
            int x = 1 + random_below(n), y = 1 + random_below(n), nearest = FAR;
            for (int m = 0; m < markers; m++)
                nearest = smaller(nearest, abs(x - marker_x[m]) + abs(y - marker_y[m]));
            check(d[y][x] == nearest, "a search of all markers finds the same distance");
        }
    }
    print_checksum(checksum(0, d, (n + 2) * sizeof *d));
    free(d);
    return 0;
}
