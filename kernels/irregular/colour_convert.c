// Packed RGB pixels to planar YCbCr and back, in fixed point with clamping.
#include "../harness.h"

#define GENERATIONS 100
#define FIXED(x) ((int)((x) * 65536 + 0.5))
#define HALF 32768

struct rgb {
    unsigned char r, g, b;
};

struct planes {
    unsigned char *luma, *blue, *red;
};

static unsigned char clamp(int fixed)
{
    if (fixed < 0)
        return 0;
    return fixed >= 256 << 16 ? 255 : fixed >> 16;
}

static void to_planes(const struct rgb *pixel, int count, struct planes out)
{
    for (int i = 0; i < count; i++) {
        int r = pixel[i].r, g = pixel[i].g, b = pixel[i].b;
        out.luma[i] = clamp(FIXED(0.299) * r + FIXED(0.587) * g + FIXED(0.114) * b + HALF);
        out.blue[i] = clamp(FIXED(128.5) - FIXED(0.168736) * r - FIXED(0.331264) * g + HALF * b);
        out.red[i] = clamp(FIXED(128.5) + HALF * r - FIXED(0.418688) * g - FIXED(0.081312) * b);
    }
}

static void to_packed(struct planes in, int count, struct rgb *pixel)
{
    for (int i = 0; i < count; i++, pixel++) {
        int y = (in.luma[i] << 16) + HALF, cb = in.blue[i] - 128, cr = in.red[i] - 128;
        pixel->r = clamp(y + FIXED(1.402) * cr);
        pixel->g = clamp(y - FIXED(0.344136) * cb - FIXED(0.714136) * cr);
        pixel->b = clamp(y + FIXED(1.772) * cb);
    }
}

int main(int argc, char **argv)
{
    int count = size_argument(argc, argv, 54000, 4000000);
    struct rgb *image = ALLOCATE(struct rgb, count), *previous = ALLOCATE(struct rgb, count);
    unsigned char *storage = ALLOCATE(unsigned char, 3 * count);
    struct planes planes = {storage, storage + count, storage + 2 * count};
    for (int i = 0; i < count; i++) {
        uint32_t bits = random_bits();
        image[i] = (struct rgb){bits >> 24, (bits >> 16) & 255, (bits >> 8) & 255};
    }

    for (int generation = 0; generation < GENERATIONS; generation++) {
        struct rgb *spare = previous;
        previous = image;
        image = spare;
        to_planes(previous, count, planes);
        to_packed(planes, count, image);
    }

    for (int i = 0; i < count; i++) {
        struct rgb was = previous[i], is = image[i];
        check_close(planes.luma[i], 0.299 * was.r + 0.587 * was.g + 0.114 * was.b, 0.51, "luma is rounded");
        check(abs(is.r - was.r) <= 1 && abs(is.g - was.g) <= 1 && abs(is.b - was.b) <= 1,
              "a round trip moves no channel by more than one");
    }
    print_checksum(checksum(checksum(0, storage, 3 * count), image, count * sizeof *image));
    free(image);
    free(previous);
    free(storage);
    return 0;
}
