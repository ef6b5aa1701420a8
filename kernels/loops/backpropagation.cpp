// The backward pass of a fully connected layer over a batch, built from scaled additions of rows.
// Sizes: small 110, large 1500.
#include "../harness.h"

#include <algorithm>
#include <vector>

template <typename T>
struct Span {
    T *first;
    size_t count;

    size_t size() const { return count; }
    T &operator[](size_t i) const { return first[i]; }
};

struct Tensor {
    size_t rows, cols;
    std::vector<real> values;

    Tensor(size_t rows, size_t cols) : rows(rows), cols(cols), values(rows * cols) {}
    Span<real> row(size_t r) { return {values.data() + r * cols, cols}; }
    Span<const real> row(size_t r) const { return {values.data() + r * cols, cols}; }
};

static void axpy(real a, Span<const real> x, Span<real> y)
{
    for (size_t i = 0; i < x.size(); i++)
        y[i] += a * x[i];
}

void backward(const Tensor &weights, const Tensor &inputs, const Tensor &errors, Tensor &d_weights, Tensor &d_inputs)
{
    std::fill(d_weights.values.begin(), d_weights.values.end(), real(0));
    std::fill(d_inputs.values.begin(), d_inputs.values.end(), real(0));
    for (size_t s = 0; s < inputs.rows; s++)
        for (size_t o = 0; o < weights.rows; o++) {
            const real error = errors.row(s)[o];
            axpy(error, inputs.row(s), d_weights.row(o));
            axpy(error, weights.row(o), d_inputs.row(s));
        }
}

int main(int argc, char **argv)
{
    const int n = size_argument(argc, argv, 110, 20000), passes = n > 400 ? 2 : 32, batch = 48;
    Tensor weights(n, n), inputs(batch, n), errors(batch, n), d_weights(n, n), d_inputs(batch, n);
    for (Tensor *tensor : {&weights, &inputs, &errors})
        std::generate(tensor->values.begin(), tensor->values.end(), random_real);

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        errors.values[pass % n] = random_real();
        backward(weights, inputs, errors, d_weights, d_inputs);
        sum = checksum(sum, d_inputs.values.data(), batch * n * sizeof(real));
    }

    // The layer is linear in its weights and in its inputs, so both sums are the same function.
    for (int probe = 0; probe < 16; probe++) {
        const int i = probe ? random_below(n) : n - 1;
        double by_weights = 0, by_inputs = 0;
        for (int o = 0; o < n; o++)
            by_weights += double(weights.row(o)[i]) * d_weights.row(o)[i];
        for (int s = 0; s < batch; s++)
            by_inputs += double(inputs.row(s)[i]) * d_inputs.row(s)[i];
        check_close(by_weights / by_inputs, 1, (batch + n) * REAL_EPSILON, "the two gradients agree");
    }
    print_checksum(checksum(sum, d_weights.values.data(), n * n * sizeof(real)));
    return 0;
}
