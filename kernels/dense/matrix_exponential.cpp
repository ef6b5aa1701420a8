// The propagator exp(A) of a linear system of differential equations, by a Taylor series with scaling and squaring.
#include "../harness.h"

#include <algorithm>
#include <vector>

using Vector = std::vector<real>;
using Matrix = std::vector<Vector>;

static Matrix multiply(const Matrix &a, const Matrix &b)
{
    const size_t n = a.size();
    Matrix product(n, Vector(n));
    for (size_t i = 0; i < n; ++i)
        for (size_t j = 0; j < n; ++j) {
            real total = 0;
            for (size_t k = 0; k < n; ++k)
                total += a[i][k] * b[k][j];
            product[i][j] = total;
        }
    return product;
}

static real row_sum_norm(const Matrix &a)
{
    real norm = 0;
    for (const Vector &row : a) {
        real total = 0;
        for (real entry : row)
            total += real_abs(entry);
        norm = std::max(norm, total);
    }
    return norm;
}

static Matrix exponential(const Matrix &a)
{
    const size_t n = a.size();
    int squarings = 0;
    real scale = 1;
    for (real norm = row_sum_norm(a); norm * scale > real(0.5); scale /= 2)
        ++squarings;

    Matrix result(n, Vector(n));
    for (size_t i = 0; i < n; ++i)
        result[i][i] = 1;
    for (int order = 14; order >= 1; --order) {
        result = multiply(a, result);
        for (size_t i = 0; i < n; ++i) {
            for (size_t j = 0; j < n; ++j)
                result[i][j] *= scale / order;
            result[i][i] += 1;
        }
    }
    while (squarings-- > 0)
        result = multiply(result, result);
    return result;
}

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 125, 2000);
    Matrix a(n, Vector(n));
    for (Vector &row : a)
        for (real &entry : row)
            entry = (2 * random_real() - 1) / real_sqrt(n);

    const Matrix propagator = exponential(a);

    std::vector<double> start(n);
    for (double &entry : start)
        entry = random_real();
    std::vector<double> term = start, end = start;
    for (int order = 1; order <= 30; ++order) {
        std::vector<double> next(n);
        for (int i = 0; i < n; ++i) {
            for (int j = 0; j < n; ++j)
                next[i] += a[i][j] * term[j] / order;
            end[i] += next[i];
        }
        term = next;
    }
    uint64_t sum = 0;
    for (int i = 0; i < n; ++i) {
        double found = 0;
        for (int j = 0; j < n; ++j)
            found += propagator[i][j] * start[j];
        check_close(found, end[i], 20 * (8 + n) * REAL_EPSILON, "the series applied to one vector agrees");
        sum = checksum(sum, propagator[i].data(), n * sizeof(real));
    }
    print_checksum(sum);
    return 0;
}
