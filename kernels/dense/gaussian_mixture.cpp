// A mixture of axis-aligned Gaussians fitted by expectation and maximisation; the size is the number of rounds.
#include "../harness.h"

#include <vector>

struct Component {
    real weight;
    std::vector<real> mean, variance;
};

class Mixture {
public:
    Mixture(const std::vector<real> &data, int dimensions, int count)
        : data_(data), dimensions_(dimensions), points_(data.size() / dimensions), share_(points_ * count)
    {
        for (int c = 0; c < count; ++c) {
            const real *point = &data[c * dimensions];
            components.push_back({real(1) / count, {point, point + dimensions}, std::vector<real>(dimensions, 1)});
        }
    }

    // Returns the mean log-likelihood, less a constant.
    double expect()
    {
        const int count = components.size();
        std::vector<real> peak(count);
        for (int c = 0; c < count; ++c) {
            peak[c] = components[c].weight;
            for (real variance : components[c].variance)
                peak[c] /= real_sqrt(variance);
        }
        double likelihood = 0;
        for (int i = 0; i < points_; ++i) {
            real density = 0;
            for (int c = 0; c < count; ++c) {
                real distance = 0;
                for (int d = 0; d < dimensions_; ++d) {
                    const real offset = data_[i * dimensions_ + d] - components[c].mean[d];
                    distance += offset * offset / components[c].variance[d];
                }
                share_[i * count + c] = peak[c] * real_exp(-distance / 2);
                density += share_[i * count + c];
            }
            for (int c = 0; c < count; ++c)
                share_[i * count + c] /= density;
            likelihood += log(double(density));
        }
        return likelihood / points_;
    }

    void maximise()
    {
        const int count = components.size();
        for (int c = 0; c < count; ++c) {
            real mass = 0;
            for (int i = 0; i < points_; ++i)
                mass += share_[i * count + c];
            components[c].weight = mass / points_;
            for (int d = 0; d < dimensions_; ++d) {
                real mean = 0, squares = 0;
                for (int i = 0; i < points_; ++i)
                    mean += share_[i * count + c] * data_[i * dimensions_ + d];
                mean /= mass;
                for (int i = 0; i < points_; ++i) {
                    const real offset = data_[i * dimensions_ + d] - mean;
                    squares += share_[i * count + c] * offset * offset;
                }
                components[c].mean[d] = mean;
                components[c].variance[d] = squares / mass;
            }
        }
    }

    std::vector<Component> components;

private:
    const std::vector<real> &data_;
    int dimensions_, points_;
    std::vector<real> share_;
};

int main(int argc, char **argv)
{
    const int rounds = size_argument(argc, argv, 32, 10000), points = 3000, dimensions = 12, count = 6;
    std::vector<real> centres(count * dimensions), data(points * dimensions);
    for (real &centre : centres)
        centre = real(1.5) * random_real();
    for (int i = 0; i < points; ++i)
        for (int d = 0; d < dimensions; ++d) {
            real value = centres[i % count * dimensions + d];
            for (int term = 0; term < 3; ++term)
                value += random_real() - real(0.5);
            data[i * dimensions + d] = value;
        }

    Mixture mixture(data, dimensions, count);
    const double tolerance = points * REAL_EPSILON;
    double likelihood = mixture.expect();
    for (int round = 0; round < rounds; ++round) {
        mixture.maximise();
        const double next = mixture.expect();
        check(next >= likelihood - tolerance, "the likelihood never falls");
        likelihood = next;
    }

    for (int d = 0; d < dimensions; ++d) {
        double observed = 0, modelled = 0;
        for (int i = 0; i < points; ++i)
            observed += double(data[i * dimensions + d]) * data[i * dimensions + d];
        for (const Component &component : mixture.components)
            modelled += component.weight * (component.variance[d] + double(component.mean[d]) * component.mean[d]);
        check_close(modelled, observed / points, tolerance, "the mixture has the mean square of the data");
    }
    uint64_t sum = 0;
    for (const Component &component : mixture.components) {
        sum = checksum(sum, &component.weight, sizeof(real));
        sum = checksum(sum, component.mean.data(), dimensions * sizeof(real));
        sum = checksum(sum, component.variance.data(), dimensions * sizeof(real));
    }
    print_checksum(sum);
    return 0;
}
