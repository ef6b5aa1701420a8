// The distance along a track to each of its points, and the heading of each leg, in one loop.
// Sizes: small 7000, large 900000.
#include "../harness.h"

typedef struct {
    int points;
    real *x, *y, *east, *north, *distance;
} Track;

void survey(Track *track)
{
    track->distance[0] = 0;
    for (int i = 0; i + 1 < track->points; i++) {
        real dx = track->x[i + 1] - track->x[i], dy = track->y[i + 1] - track->y[i];
        real length = real_sqrt(dx * dx + dy * dy);
        track->east[i] = length > 0 ? dx / length : 0;
        track->north[i] = length > 0 ? dy / length : 0;
        track->distance[i + 1] = track->distance[i] + length;
    }
}

int main(int argc, char **argv)
{
    int legs = size_argument(argc, argv, 7000, 50000000), passes = legs > 80000 ? 150 : 800, n = legs + 1;
    real *all = ALLOCATE(real, 5 * n);
    Track track = {n, all, all + n, all + 2 * n, all + 3 * n, all + 4 * n};
    for (int i = 0; i < n; i++) {
        track.x[i] = random_real();
        track.y[i] = random_real();
    }

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        track.x[pass % n] = random_real();
        survey(&track);
        sum = checksum(sum, &track.distance[legs], sizeof(real));
    }

    for (int i = 0; i < legs; i++) {
        double length = track.distance[i + 1] - track.distance[i];
        double error = 8 * REAL_EPSILON * (1 + track.distance[i + 1]);
        check_close(track.x[i] + length * track.east[i], track.x[i + 1], error, "a leg ends at the next point");
        check_close(track.y[i] + length * track.north[i], track.y[i + 1], error, "a leg ends at the next point");
    }
    print_checksum(checksum(sum, track.east, 3 * n * sizeof(real)));
    free(all);
    return 0;
}
