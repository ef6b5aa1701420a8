// A sparse system in compressed rows of differing length, solved by Richardson's iteration.
// Sizes: small 1500, large 200000.
#include "../harness.h"

#include <vector>

using Vector = std::vector<real>;

struct SparseMatrix {
    std::vector<int> starts{0}, columns;
    Vector values;

    void add(int column, real value)
    {
        columns.push_back(column);
        values.push_back(value);
    }

    void multiply(const Vector &x, Vector &y) const
    {
        const int rows = int(starts.size()) - 1;
#pragma omp parallel for
        for (int row = 0; row < rows; row++) {
            real sum = 0;
            for (int at = starts[row]; at < starts[row + 1]; at++)
                sum += values[at] * x[columns[at]];
            y[row] = sum;
        }
    }
};

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 1500, 10000000), steps = n > 20000 ? 200 : 800;
    Vector solution(n), b(n), x(n), product(n);
    for (auto &value : solution)
        value = 1 + random_real();
    SparseMatrix a;
    a.columns.reserve(24 * n);
    a.values.reserve(24 * n);
    for (int row = 0; row < n; row++) {
        a.add(row, 1);
        b[row] = solution[row];
        for (int left = 6 + random_below(18); left > 0; left--) {
            const int column = (row + 1 + random_below(400)) % n;
            a.add(column, -random_real() / 32);
            b[row] += a.values.back() * solution[column];
        }
        a.starts.push_back(int(a.columns.size()));
    }

    for (int step = 0; step < steps; step++) {
        a.multiply(x, product);
        for (size_t i = 0; i < x.size(); i++)
            x[i] += b[i] - product[i];
    }

    const double error = 2 * pow(23.0 / 32, steps) + 128 * REAL_EPSILON;
    for (int i = 0; i < n; i++)
        check_close(x[i], solution[i], error, "the known solution is found");
    print_checksum(checksum(0, x.data(), n * sizeof(real)));
    return 0;
}
