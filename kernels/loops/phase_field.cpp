// Two phases separating under the Allen-Cahn equation, by explicit time steps between a pair of grids.
// Sizes: small 140, large 1600.
#include "../harness.h"

#include <memory>
#include <utility>

class Mixture {
public:
    explicit Mixture(int side)
        : side(side), now(std::make_unique<real[]>(side * side)), next(std::make_unique<real[]>(side * side))
    {
        for (int y = 0; y < side; y++)
            for (int x = 0; x < side; x++)
                now[index(x, y)] = next[index(x, y)] = 2 * random_real() - 1;
    }

    void step(real dt)
    {
        for (int y = 1; y + 1 < side; y++)
            for (int x = 1; x + 1 < side; x++) {
                const real u = now[index(x, y)];
                const real around =
                    now[index(x - 1, y)] + now[index(x + 1, y)] + now[index(x, y - 1)] + now[index(x, y + 1)];
                next[index(x, y)] = u + dt * (around - 4 * u + u - u * u * u);
            }
        std::swap(now, next);
    }

    // The last step went down the slope of the free energy, which is a sum over wells and bonds.
    void check_step(int x, int y, double dt) const
    {
        const double u = next[index(x, y)];
        double slope = u * (u * u - 1);
        for (int offset : {-side, -1, 1, side})
            slope += u - next[index(x, y) + offset];
        check_close(now[index(x, y)], u - dt * slope, 8 * REAL_EPSILON, "a step descends the free energy");
        check(fabs(u) <= 1.001, "the phase stays between its wells");
    }

    uint64_t digest() const { return checksum(0, now.get(), side * side * sizeof(real)); }

private:
    int index(int x, int y) const { return y * side + x; }

    int side;
    std::unique_ptr<real[]> now, next;
};

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 140, 20000), steps = n > 500 ? 120 : 740;
    const real dt = real(0.1);
    Mixture mixture(n + 2);

    for (int t = 0; t < steps; t++)
        mixture.step(dt);

    for (int y = 1; y <= n; y++)
        mixture.check_step(1 + random_below(n), y, dt);
    print_checksum(mixture.digest());
    return 0;
}
