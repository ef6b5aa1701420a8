// Finding a patch in a picture by the sum of squared differences at every position.
#include "../harness.h"

static void compare(int n, int side, const real *picture, const real *patch, real *misfit)
{
    int places = n - side + 1;
    for (int y = 0; y < places; y++)
        for (int x = 0; x < places; x++) {
            real squares = 0;
            for (int v = 0; v < side; v++)
                for (int u = 0; u < side; u++) {
                    real difference = picture[(y + v) * n + x + u] - patch[v * side + u];
                    squares += difference * difference;
                }
            misfit[y * places + x] = squares;
        }
}

int main(int argc, char **argv)
{
    int places = size_argument(argc, argv, 190, 1500), side = 4 + places / 10, n = places + side - 1;
    real *picture = ALLOCATE(real, n * n), *patch = ALLOCATE(real, side * side);
    real *misfit = ALLOCATE(real, places * places);
    for (int i = 0; i < n * n; i++)
        picture[i] = random_real();
    int top = random_below(places), left = random_below(places);
    for (int v = 0; v < side; v++)
        for (int u = 0; u < side; u++)
            patch[v * side + u] = picture[(top + v) * n + left + u] + (real)0.0625;

    compare(n, side, picture, patch, misfit);

    int best = 0;
    for (int i = 1; i < places * places; i++)
        if (misfit[i] < misfit[best])
            best = i;
    check(best == top * places + left, "the patch is found where it was cut");
    check_close(256.0 * misfit[best] / (side * side), 1, 64 * REAL_EPSILON, "only its added brightness differs");
    print_checksum(checksum(0, misfit, places * places * sizeof *misfit));
    free(picture);
    free(patch);
    free(misfit);
    return 0;
}
