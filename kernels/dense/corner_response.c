// Harris's corner response of a picture, from Sobel gradients summed over windows of several sizes.
#include "../harness.h"

#define LARGEST_RADIUS 4
#define SENSITIVITY ((real)0.04)

typedef struct {
    int width, height;
    real *data;
} Image;

static Image new_image(int width, int height)
{
    return (Image){width, height, ALLOCATE(real, width * height)};
}

static void sobel(const Image *in, Image *gx, Image *gy)
{
    int w = in->width;
    for (int y = 1; y < in->height - 1; y++) {
        const real *above = in->data + (y - 1) * w, *row = above + w, *below = row + w;
        for (int x = 1; x < w - 1; x++) {
            gx->data[y * w + x] =
                (above[x + 1] - above[x - 1] + 2 * (row[x + 1] - row[x - 1]) + below[x + 1] - below[x - 1]) / 8;
            gy->data[y * w + x] =
                (below[x - 1] - above[x - 1] + 2 * (below[x] - above[x]) + below[x + 1] - above[x + 1]) / 8;
        }
    }
}

static void harris(const Image *gx, const Image *gy, int radius, Image *response)
{
    int w = gx->width, h = gx->height;
    for (int y = radius + 1; y < h - radius - 1; y++)
        for (int x = radius + 1; x < w - radius - 1; x++) {
            real xx = 0, xy = 0, yy = 0;
            for (int dy = -radius; dy <= radius; dy++)
                for (int dx = -radius; dx <= radius; dx++) {
                    real a = gx->data[(y + dy) * w + x + dx], b = gy->data[(y + dy) * w + x + dx];
                    xx += a * a;
                    xy += a * b;
                    yy += b * b;
                }
            response->data[y * w + x] = xx * yy - xy * xy - SENSITIVITY * (xx + yy) * (xx + yy);
        }
}

// By Lagrange's identity, the determinant is the sum of the squared cross products of all pairs of gradients.
static void check_response(const Image *picture, int at, int radius, double found)
{
    double gx[(2 * LARGEST_RADIUS + 1) * (2 * LARGEST_RADIUS + 1)] = {0}, gy[sizeof gx / sizeof *gx] = {0};
    double determinant = 0, trace = 0;
    int side = 2 * radius + 1, w = picture->width;
    for (int i = 0; i < side * side; i++) {
        const real *centre = picture->data + at + (i / side - radius) * w + i % side - radius;
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++) {
                gx[i] += dx * (2 - abs(dy)) / 8.0 * centre[dy * w + dx];
                gy[i] += dy * (2 - abs(dx)) / 8.0 * centre[dy * w + dx];
            }
        trace += gx[i] * gx[i] + gy[i] * gy[i];
        for (int j = 0; j < i; j++)
            determinant += (gx[i] * gy[j] - gx[j] * gy[i]) * (gx[i] * gy[j] - gx[j] * gy[i]);
    }
    check_close(found, determinant - SENSITIVITY * trace * trace, side * side * (1 + trace * trace) * REAL_EPSILON,
                "the response follows from pairs of gradients");
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 400, 5000), margin = LARGEST_RADIUS + 1, side = n + 2 * margin;
    Image picture = new_image(side, side), response = new_image(side, side);
    Image gx = new_image(side, side), gy = new_image(side, side);
    for (int y = 0; y < side; y++)
        for (int x = 0; x < side; x++)
            picture.data[y * side + x] = (x / 23 + y / 17) % 2 + random_real() / 4;

    uint64_t sum = 0;
    sobel(&picture, &gx, &gy);
    for (int radius = 1; radius <= LARGEST_RADIUS; radius++) {
        harris(&gx, &gy, radius, &response);
        for (int probe = 0; probe < 20; probe++) {
            int y = margin + random_below(n), x = margin + random_below(n);
            check_response(&picture, y * side + x, radius, response.data[y * side + x]);
        }
        sum = checksum(sum, response.data, side * side * sizeof(real));
    }
    print_checksum(sum);
    free(picture.data);
    free(response.data);
    free(gx.data);
    free(gy.data);
    return 0;
}
