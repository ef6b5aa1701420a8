// Dense positive definite systems solved by conjugate gradients, on vectors of vectors.
#include "../harness.h"

#include <vector>

using Vector = std::vector<real>;
using Matrix = std::vector<Vector>;

namespace {

constexpr int systems = 16, most_iterations = 200;

real dot(const Vector &a, const Vector &b)
{
    real sum = 0;
    for (size_t i = 0; i < a.size(); ++i)
        sum += a[i] * b[i];
    return sum;
}

Vector solve(const Matrix &a, const Vector &b)
{
    const size_t n = b.size();
    Vector x(n), residual = b, direction = b, image(n);
    real squared = dot(b, b);
    const real small_enough = squared * real(1e-10);
    for (int iteration = 0; iteration < most_iterations && squared > small_enough; ++iteration) {
        for (size_t i = 0; i < n; ++i)
            image[i] = dot(a[i], direction);
        const real step = squared / dot(direction, image);
        for (size_t i = 0; i < n; ++i) {
            x[i] += step * direction[i];
            residual[i] -= step * image[i];
        }
        const real previous = squared;
        squared = dot(residual, residual);
        for (size_t i = 0; i < n; ++i)
            direction[i] = residual[i] + squared / previous * direction[i];
    }
    return x;
}

} // namespace

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 280, 10000);
    // A Cauchy covariance between points on a line, plus noise on the diagonal.
    Matrix a(n, Vector(n));
    for (int i = 0; i < n; ++i) {
        for (int j = 0; j < n; ++j)
            a[i][j] = 1 / (1 + real(i - j) * (i - j) / 4);
        a[i][i] += (1 + random_real()) / 10;
    }

    uint64_t sum = 0;
    Vector b(n), x;
    for (int system = 0; system < systems; ++system) {
        for (real &value : b)
            value = random_real();
        x = solve(a, b);
        sum = checksum(sum, x.data(), n * sizeof(real));
    }

    for (int i = 0; i < n; ++i) {
        double found = 0;
        for (int j = 0; j < n; ++j)
            found += double(a[i][j]) * x[j];
        check_close(found, b[i], (1e-5 + 100 * REAL_EPSILON) * sqrt(n), "Ax equals b");
    }
    print_checksum(sum);
    return 0;
}
