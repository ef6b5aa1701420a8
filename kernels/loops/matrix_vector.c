// A float matrix times a vector, as in a layer of a small inference engine.
// Sizes: small 288, large 3200.
#include "../harness.h"

void matrix_vector(float *out, const float *w, const float *x, int rows, int columns)
{
    for (int i = 0; i < rows; i++) {
        float sum = 0.0f;
        for (int j = 0; j < columns; j++)
            sum += w[i * columns + j] * x[j];
        out[i] = sum;
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 288, 20000), passes = n > 1000 ? 87 : 340;
    float *w = ALLOCATE(float, n * n), *x = ALLOCATE(float, n), *out = ALLOCATE(float, n);
    for (int i = 0; i < n * n; i++)
        w[i] = (float)random_real();
    for (int j = 0; j < n; j++)
        x[j] = (float)random_real();

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        x[pass % n] = (float)random_real();
        matrix_vector(out, w, x, n, n);
        sum = checksum(sum, out, n * sizeof *out);
    }

    for (int probe = 0; probe < 32; probe++) {
        int i = probe ? random_below(n) : n - 1;
        double expected = 0;
        for (int j = n - 1; j >= 0; j--)
            expected += (double)w[i * n + j] * x[j];
        check_close(out[i], expected, 4 * sqrt(n) * FLT_EPSILON * expected, "a row in double gives the same");
    }
    print_checksum(sum);
    free(w);
    free(x);
    free(out);
    return 0;
}
