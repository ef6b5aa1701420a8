// Ridge logistic regression fitted by full-batch gradient descent.
#include "../harness.h"

enum { EPOCHS = 220 };
static const real PENALTY = 0.25;

typedef struct {
    size_t samples, features;
    real *x, *label;
} Dataset;

void descend(const Dataset *data, real rate, real *weights, real *gradient)
{
    for (size_t f = 0; f < data->features; f++)
        gradient[f] = 0;
    for (size_t s = 0; s < data->samples; s++) {
        const real *row = data->x + s * data->features;
        real score = 0;
        for (size_t f = 0; f < data->features; f++)
            score += weights[f] * row[f];
        real error = 1 / (1 + real_exp(-score)) - data->label[s];
        for (size_t f = 0; f < data->features; f++)
            gradient[f] += error * row[f];
    }
    for (size_t f = 0; f < data->features; f++)
        weights[f] -= rate * (gradient[f] / data->samples + PENALTY * weights[f]);
}

static double loss(const Dataset *data, const real *weights, size_t nudged, double nudge)
{
    double total = 0, weight = weights[nudged] + nudge;
    for (size_t s = 0; s < data->samples; s++) {
        const real *row = data->x + s * data->features;
        double score = nudge * row[nudged];
        for (size_t f = 0; f < data->features; f++)
            score += (double)weights[f] * row[f];
        total += log1p(exp(score)) - data->label[s] * score;
    }
    return total / data->samples + PENALTY * weight * weight / 2;
}

int main(int argc, char **argv)
{
    size_t samples = size_argument(argc, argv, 1400, 1000000), features = samples < 60 ? samples + 1 : 60;
    Dataset data = {samples, features, ALLOCATE(real, samples * features), ALLOCATE(real, samples)};
    real *weights = ALLOCATE(real, features), *gradient = ALLOCATE(real, features);
    for (size_t i = 0; i < samples * features; i++)
        data.x[i] = 2 * random_real() - 1;
    for (size_t s = 0; s < samples; s++)
        data.label[s] = data.x[s * features] - data.x[s * features + 1] + 2 * random_real() > 1;

    for (int epoch = 0; epoch < EPOCHS; epoch++)
        descend(&data, (real)0.5, weights, gradient);

    for (size_t f = 0; f < 2; f++) {
        double slope = (loss(&data, weights, f, 1e-3) - loss(&data, weights, f, -1e-3)) / 2e-3;
        check_close(slope, 0, 1e-6 + 100 * REAL_EPSILON, "the loss is flat at the fitted weights");
    }
    print_checksum(checksum(0, weights, features * sizeof *weights));
    free(data.x);
    free(data.label);
    free(weights);
    free(gradient);
    return 0;
}
