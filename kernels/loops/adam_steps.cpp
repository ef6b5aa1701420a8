// Steps of the Adam optimiser on float weights, with one loop for each line of its formula.
// Sizes: small 16000, large 2400000.
#include "../harness.h"

#include <cmath>
#include <vector>

template <typename Body>
void for_all(size_t count, Body body)
{
    for (size_t i = 0; i < count; ++i)
        body(i);
}

class Adam {
public:
    explicit Adam(size_t count) : mean(count), square(count) {}

    void step(std::vector<float> &weights, const std::vector<float> &gradient)
    {
        fade1 *= 0.9;
        fade2 *= 0.999;
        const float rate = 0.001 * std::sqrt(1 - fade2) / (1 - fade1);
        const size_t n = weights.size();
        for_all(n, [&](size_t i) { mean[i] = 0.9 * mean[i] + 0.1 * gradient[i]; });
        for_all(n, [&](size_t i) { square[i] = 0.999 * square[i] + 0.001 * gradient[i] * gradient[i]; });
        for_all(n, [&](size_t i) { weights[i] -= rate * mean[i] / (std::sqrt(square[i]) + 1e-8); });
    }

private:
    std::vector<float> mean, square;
    double fade1 = 1, fade2 = 1;
};

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 16000, 100000000), steps = n > 200000 ? 50 : 460;
    std::vector<float> weights(n), gradient(n);
    for (float &slope : gradient) {
        slope = 1 + float(random_real());
        slope *= 2 * random_below(2) - 1;
    }

    Adam adam(n);
    for (int t = 0; t < steps; t++)
        adam.step(weights, gradient);

    for (int i = 0; i < n; i++)
        check_close(weights[i], copysign(0.001 * steps, -gradient[i]), 1e-7 * steps,
                    "a steady gradient moves a weight at the learning rate");
    print_checksum(checksum(0, weights.data(), n * sizeof(float)));
    return 0;
}
