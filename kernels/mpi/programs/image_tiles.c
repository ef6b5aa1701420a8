// One rank scatters an image, all brighten their tiles, and it gathers them back.
#include "../harness.h"

int main(int argc, char **argv)
{
    int n = start(argc, argv, 1, 2);
    long pixels = rank ? 0 : (long)ranks * n;
    uint8_t *image = ALLOCATE(uint8_t, pixels), *tile = ALLOCATE(uint8_t, n);
    for (long i = 0; i < pixels; i++)
        image[i] = bits_at(0, i);

    for (int step = 0; running(step); step++) {
        MPI_Scatter(image, n, MPI_UINT8_T, tile, n, MPI_UINT8_T, 0, WORLD);
        uint8_t light = 2 * rank + 1;
        for (int i = 0; i < n; i++)
            tile[i] += light;
        MPI_Gather(tile, n, MPI_UINT8_T, image, n, MPI_UINT8_T, 0, WORLD);
    }

    for (long i = 0; i < pixels; i++)
        check(image[i] == (uint8_t)(bits_at(0, i) + steps * (2 * (i / n) + 1)), "each tile got its own light");
    return finish(image, pixels);
}
