// Batch normalisation: each column of a float table, held as rows, is brought to mean 0 and variance 1.
// Sizes: small 190, large 2200.
#include "../harness.h"

#include <cmath>
#include <vector>

using Batch = std::vector<std::vector<float>>;

void normalise(const Batch &in, Batch &out)
{
    for (size_t c = 0; c < in[0].size(); c++) {
        float mean = 0.0;
        for (const auto &row : in)
            mean += row[c];
        mean /= in.size();

        float variance = 0.0;
        for (const auto &row : in)
            variance += (row[c] - mean) * (row[c] - mean);
        const float scale = 1.0 / std::sqrt(variance / in.size() + 1e-5);

        for (size_t r = 0; r < in.size(); r++)
            out[r][c] = (in[r][c] - mean) * scale;
    }
}

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 190, 20000), passes = n > 600 ? 6 : 260, rows = n + 15;
    Batch in(rows, std::vector<float>(n)), out = in;
    for (auto &row : in)
        for (float &x : row)
            x = 8 * float(random_real());

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        in[0][pass % n] = float(random_real());
        normalise(in, out);
        sum = checksum(sum, out[random_below(rows)].data(), n * sizeof(float));
    }

    for (int probe = 0; probe < 16; probe++) {
        const int c = probe ? random_below(n) : n - 1;
        double total = 0, squares = 0;
        for (const auto &row : out) {
            total += row[c];
            squares += row[c] * row[c];
        }
        check_close(total / rows, 0, 1e-4, "a column has mean 0");
        check_close(squares / rows, 1, 1e-4, "a column has variance 1");
    }
    for (const auto &row : out)
        sum = checksum(sum, row.data(), n * sizeof(float));
    print_checksum(sum);
    return 0;
}
