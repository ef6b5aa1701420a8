// Tomographic back-projection: each pixel gathers from the view at every angle, by linear interpolation.
// Sizes: small 170, large 2100.
#include "../harness.h"

#include <algorithm>
#include <vector>

struct View {
    real cosine, sine;
    std::vector<real> readings;

    real at(real place) const
    {
        const int bin = std::min(std::max(int(place), 0), int(readings.size()) - 2);
        return readings[bin] + (place - bin) * (readings[bin + 1] - readings[bin]);
    }
};

struct Image {
    int side;
    std::vector<real> pixels;

    real &operator()(int y, int x) { return pixels[y * side + x]; }
};

void back_project(const std::vector<View> &views, Image &image)
{
    const real centre = real(0.5) * image.side;
    for (const View &view : views) {
#pragma omp parallel for
        for (int y = 0; y < image.side; y++)
            for (int x = 0; x < image.side; x++)
                image(y, x) += view.at(centre + (x - centre) * view.cosine + (y - centre) * view.sine);
    }
}

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 170, 20000), passes = n > 600 ? 2 : 10, angles = 30;
    std::vector<View> views;
    for (int a = 0; a < angles; a++) {
        views.push_back({real(cos(PI * a / angles)), real(sin(PI * a / angles)), std::vector<real>(n + 1)});
        for (int bin = 0; bin <= n; bin++)
            views[a].readings[bin] = real(a + bin) / n;
    }
    Image image{n, std::vector<real>(n * n)};

    for (int pass = 0; pass < passes; pass++)
        back_project(views, image);

    for (int y = 0; y < n; y++) {
        const int x = random_below(n);
        double plane = 0;
        for (int a = 0; a < angles; a++)
            plane += (a + 0.5 * n + (x - 0.5 * n) * views[a].cosine + (y - 0.5 * n) * views[a].sine) / n;
        check_close(image(y, x) / (passes * plane), 1, (n + angles * passes) * REAL_EPSILON,
                    "ramps project to a plane");
    }
    print_checksum(checksum(0, image.pixels.data(), n * n * sizeof(real)));
    return 0;
}
