// The Brusselator: two reacting chemicals that diffuse on a periodic grid, in a templated field class.
#include "../harness.h"

#include <utility>
#include <vector>

template <typename T> class Field {
public:
    explicit Field(int n) : n_(n), cells_((n + 2) * (n + 2)) {}

    T &operator()(int i, int j) { return cells_[i * (n_ + 2) + j]; }
    const T &operator()(int i, int j) const { return cells_[i * (n_ + 2) + j]; }

    T laplacian(int i, int j) const
    {
        const Field &f = *this;
        return f(i - 1, j) + f(i + 1, j) + f(i, j - 1) + f(i, j + 1) - 4 * f(i, j);
    }

    void wrap_edges()
    {
        Field &f = *this;
        for (int k = 1; k <= n_; k++) {
            f(0, k) = f(n_, k);
            f(n_ + 1, k) = f(1, k);
            f(k, 0) = f(k, n_);
            f(k, n_ + 1) = f(k, 1);
        }
    }

private:
    int n_;
    std::vector<T> cells_;
};

constexpr int steps = 400;
constexpr real feed = 2, conversion = 4, spread_u = 1, spread_v = 8, dt = real(0.01);

static void react(int n, const Field<real> &u, const Field<real> &v, Field<real> &next_u, Field<real> &next_v)
{
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++) {
            real exchange = u(i, j) * (u(i, j) * v(i, j) - conversion);
            next_u(i, j) = u(i, j) + dt * (spread_u * u.laplacian(i, j) + feed - u(i, j) + exchange);
            next_v(i, j) = v(i, j) + dt * (spread_v * v.laplacian(i, j) - exchange);
        }
}

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 170, 8000);
    Field<real> u(n), v(n), old_u(n), old_v(n);
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++) {
            u(i, j) = 1 + 2 * random_real();
            v(i, j) = 1 + 2 * random_real();
        }

    for (int step = 0; step < steps; step++) {
        std::swap(u, old_u);
        std::swap(v, old_v);
        old_u.wrap_edges();
        old_v.wrap_edges();
        react(n, old_u, old_v, u, v);
    }

    // Diffusion only moves the chemicals, so their totals follow the reactions alone.
    double u_excess = 0, v_excess = 0;
    uint64_t sum = 0;
    for (int i = 1; i <= n; i++) {
        for (int j = 1; j <= n; j++) {
            double a = old_u(i, j), b = old_v(i, j);
            u_excess += u(i, j) - a - dt * (feed + a * a * b - (conversion + 1) * a);
            v_excess += v(i, j) - b - dt * (conversion * a - a * a * b);
        }
        sum = checksum(checksum(sum, &u(i, 1), n * sizeof(real)), &v(i, 1), n * sizeof(real));
    }
    check(fabs(u_excess) + fabs(v_excess) <= 16 * n * REAL_EPSILON, "the amounts of both chemicals balance");
    print_checksum(sum);
    return 0;
}
