// The C twin of back_projection.
// Sizes: small 170, large 2100.
#include "../harness.h"

enum { ANGLES = 30 };

static inline real interpolate(const real *readings, int bins, real place)
{
    int bin = (int)place;
    if (bin < 0)
        bin = 0;
    if (bin > bins - 2)
        bin = bins - 2;
    return readings[bin] + (place - bin) * (readings[bin + 1] - readings[bin]);
}

void back_project(int angles, int bins, const real *cosines, const real *sines, const real *views, int side,
                  real *image)
{
    real centre = (real)0.5 * side;
    for (int a = 0; a < angles; a++) {
#pragma omp parallel for
        for (int y = 0; y < side; y++)
            for (int x = 0; x < side; x++)
                image[y * side + x] +=
                    interpolate(views + a * bins, bins, centre + (x - centre) * cosines[a] + (y - centre) * sines[a]);
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 170, 20000), passes = n > 600 ? 2 : 10, bins = n + 1;
    real cosines[ANGLES], sines[ANGLES], *views = ALLOCATE(real, ANGLES * bins), *image = ALLOCATE(real, n * n);
    for (int a = 0; a < ANGLES; a++) {
        cosines[a] = (real)cos(PI * a / ANGLES);
        sines[a] = (real)sin(PI * a / ANGLES);
        for (int bin = 0; bin < bins; bin++)
            views[a * bins + bin] = (real)(a + bin) / n;
    }

    for (int pass = 0; pass < passes; pass++)
        back_project(ANGLES, bins, cosines, sines, views, n, image);

    for (int y = 0; y < n; y++) {
        int x = random_below(n);
        double plane = 0;
        for (int a = 0; a < ANGLES; a++)
            plane += (a + 0.5 * n + (x - 0.5 * n) * cosines[a] + (y - 0.5 * n) * sines[a]) / n;
        check_close(image[y * n + x] / (passes * plane), 1, (n + ANGLES * passes) * REAL_EPSILON,
                    "ramps project to a plane");
    }
    print_checksum(checksum(0, image, n * n * sizeof *image));
    free(views);
    free(image);
    return 0;
}
