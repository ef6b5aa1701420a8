// The C twin of adam_steps.
// Sizes: small 16000, large 2400000.
#include "../harness.h"

typedef struct {
    float *mean, *square;
    double fade1, fade2;
} Adam;

void adam_step(Adam *adam, size_t n, float *weights, const float *gradient)
{
    adam->fade1 *= 0.9;
    adam->fade2 *= 0.999;
    float rate = 0.001 * sqrt(1 - adam->fade2) / (1 - adam->fade1);
    float *mean = adam->mean, *square = adam->square;
    for (size_t i = 0; i < n; ++i)
        mean[i] = 0.9 * mean[i] + 0.1 * gradient[i];
    for (size_t i = 0; i < n; ++i)
        square[i] = 0.999 * square[i] + 0.001 * gradient[i] * gradient[i];
    for (size_t i = 0; i < n; ++i)
        weights[i] -= rate * mean[i] / (sqrtf(square[i]) + 1e-8);
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 16000, 100000000), steps = n > 200000 ? 50 : 460;
    float *weights = ALLOCATE(float, n), *gradient = ALLOCATE(float, n);
    for (int i = 0; i < n; i++) {
        gradient[i] = 1 + (float)random_real();
        gradient[i] *= 2 * random_below(2) - 1;
    }

    Adam adam = {ALLOCATE(float, n), ALLOCATE(float, n), 1, 1};
    for (int t = 0; t < steps; t++)
        adam_step(&adam, n, weights, gradient);

    for (int i = 0; i < n; i++)
        check_close(weights[i], copysign(0.001 * steps, -gradient[i]), 1e-7 * steps,
                    "a steady gradient moves a weight at the learning rate");
    print_checksum(checksum(0, weights, n * sizeof *weights));
    free(weights);
    free(gradient);
    free(adam.mean);
    free(adam.square);
    return 0;
}
