// The C twin of batch_norm.
// Sizes: small 190, large 2200.
#include "../harness.h"

void normalise(int rows, int columns, float **in, float **out)
{
    for (int c = 0; c < columns; c++) {
        float mean = 0.0;
        for (int r = 0; r < rows; r++)
            mean += in[r][c];
        mean /= rows;

        float variance = 0.0;
        for (int r = 0; r < rows; r++)
            variance += (in[r][c] - mean) * (in[r][c] - mean);
        float scale = 1.0 / sqrt(variance / rows + 1e-5);

        for (int r = 0; r < rows; r++)
            out[r][c] = (in[r][c] - mean) * scale;
    }
}

static float **new_batch(int rows, int columns)
{
    float **batch = ALLOCATE(float *, rows);
    for (int r = 0; r < rows; r++)
        batch[r] = ALLOCATE(float, columns);
    return batch;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 190, 20000), passes = n > 600 ? 6 : 260, rows = n + 15;
    float **in = new_batch(rows, n), **out = new_batch(rows, n);
    for (int r = 0; r < rows; r++)
        for (int c = 0; c < n; c++)
            in[r][c] = 8 * (float)random_real();

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        in[0][pass % n] = (float)random_real();
        normalise(rows, n, in, out);
        sum = checksum(sum, out[random_below(rows)], n * sizeof(float));
    }

    for (int probe = 0; probe < 16; probe++) {
        int c = probe ? random_below(n) : n - 1;
        double total = 0, squares = 0;
        for (int r = 0; r < rows; r++) {
            total += out[r][c];
            squares += out[r][c] * out[r][c];
        }
        check_close(total / rows, 0, 1e-4, "a column has mean 0");
        check_close(squares / rows, 1, 1e-4, "a column has variance 1");
    }
    for (int r = 0; r < rows; r++) {
        sum = checksum(sum, out[r], n * sizeof(float));
        free(in[r]);
        free(out[r]);
    }
    print_checksum(sum);
    free(in);
    free(out);
    return 0;
}
