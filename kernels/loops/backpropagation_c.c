// The C twin of backpropagation.
// Sizes: small 110, large 1500.
#include "../harness.h"

static void axpy(int n, real a, const real *x, real *y)
{
    while (n--)
        *y++ += a * *x++;
}

void backward(int batch, int n, const real *weights, const real *inputs, const real *errors, real *d_weights,
              real *d_inputs)
{
    memset(d_weights, 0, n * n * sizeof *d_weights);
    memset(d_inputs, 0, batch * n * sizeof *d_inputs);
    for (int s = 0; s < batch; s++)
        for (int o = 0; o < n; o++) {
            real error = errors[s * n + o];
            axpy(n, error, inputs + s * n, d_weights + o * n);
            axpy(n, error, weights + o * n, d_inputs + s * n);
        }
}

static real *random_array(int count)
{
    real *values = ALLOCATE(real, count);
    for (int i = 0; i < count; i++)
        values[i] = random_real();
    return values;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 110, 20000), passes = n > 400 ? 2 : 32, batch = 48;
    real *weights = random_array(n * n), *inputs = random_array(batch * n), *errors = random_array(batch * n);
    real *d_weights = ALLOCATE(real, n * n), *d_inputs = ALLOCATE(real, batch * n);

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        errors[pass % n] = random_real();
        backward(batch, n, weights, inputs, errors, d_weights, d_inputs);
        sum = checksum(sum, d_inputs, batch * n * sizeof *d_inputs);
    }

    // The layer is linear in its weights and in its inputs, so both sums are the same function.
    for (int probe = 0; probe < 16; probe++) {
        int i = probe ? random_below(n) : n - 1;
        double by_weights = 0, by_inputs = 0;
        for (int o = 0; o < n; o++)
            by_weights += (double)weights[o * n + i] * d_weights[o * n + i];
        for (int s = 0; s < batch; s++)
            by_inputs += (double)inputs[s * n + i] * d_inputs[s * n + i];
        check_close(by_weights / by_inputs, 1, (batch + n) * REAL_EPSILON, "the two gradients agree");
    }
    print_checksum(checksum(sum, d_weights, n * n * sizeof *d_weights));
    free(weights);
    free(inputs);
    free(errors);
    free(d_weights);
    free(d_inputs);
    return 0;
}
