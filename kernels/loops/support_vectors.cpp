// The decisions of a support vector machine with a quadratic kernel, for a batch of samples.
// Sizes: small 500, large 80000.
#include "../harness.h"

#include <vector>

using Vector = std::vector<real>;

constexpr int FEATURES = 64, SAMPLES = 48;

static real dot(const Vector &a, const Vector &b)
{
    real sum = 0;
    for (size_t i = 0; i < a.size(); i++)
        sum += a[i] * b[i];
    return sum;
}

struct Machine {
    std::vector<Vector> supports;
    Vector weights;

    real decide(const Vector &sample) const
    {
        real score = 0;
        for (size_t s = 0; s < supports.size(); s++) {
            const real match = dot(supports[s], sample) + 1;
            score += weights[s] * match * match;
        }
        return score;
    }
};

static std::vector<Vector> random_rows(int count)
{
    std::vector<Vector> rows(count, Vector(FEATURES));
    for (auto &row : rows)
        for (auto &x : row)
            x = random_real();
    return rows;
}

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 500, 1000000), passes = n > 6000 ? 4 : 31;
    Machine machine{random_rows(n), Vector(n)};
    auto samples = random_rows(SAMPLES);
    for (auto &weight : machine.weights)
        weight = random_real();

    Vector scores(SAMPLES);
    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        machine.weights[pass % n] = random_real();
        for (size_t q = 0; q < samples.size(); q++)
            scores[q] = machine.decide(samples[q]);
        sum = checksum(sum, scores.data(), SAMPLES * sizeof(real));
    }

    const int q = random_below(SAMPLES);
    double expected = 0;
    for (int s = n - 1; s >= 0; s--) {
        double product = 0;
        for (int i = FEATURES - 1; i >= 0; i--)
            product += double(machine.supports[s][i]) * samples[q][i];
        expected += machine.weights[s] * (product * product + 2 * product + 1);
    }
    check_close(scores[q], expected, (64 + n) * REAL_EPSILON * expected, "the expanded square gives the score");
    print_checksum(sum);
    return 0;
}
