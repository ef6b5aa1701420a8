// The C twin of support_vectors.
// Sizes: small 500, large 80000.
#include "../harness.h"

enum { FEATURES = 64, SAMPLES = 48 };

static real dot(const real *a, const real *b, size_t length)
{
    real sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += a[i] * b[i];
    return sum;
}

static real decide(size_t count, size_t features, real **supports, const real *weights, const real *sample)
{
    real score = 0;
    for (size_t s = 0; s < count; s++) {
        real match = dot(supports[s], sample, features) + 1;
        score += weights[s] * match * match;
    }
    return score;
}

static real **random_rows(int count)
{
    real **rows = ALLOCATE(real *, count);
    for (int r = 0; r < count; r++) {
        rows[r] = ALLOCATE(real, FEATURES);
        for (int i = 0; i < FEATURES; i++)
            rows[r][i] = random_real();
    }
    return rows;
}

static void free_rows(real **rows, int count)
{
    for (int r = 0; r < count; r++)
        free(rows[r]);
    free(rows);
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 500, 1000000), passes = n > 6000 ? 4 : 31;
    real **supports = random_rows(n), **samples = random_rows(SAMPLES);
    real *weights = ALLOCATE(real, n), scores[SAMPLES];
    for (int s = 0; s < n; s++)
        weights[s] = random_real();

    uint64_t sum = 0;
    for (int pass = 0; pass < passes; pass++) {
        weights[pass % n] = random_real();
        for (int q = 0; q < SAMPLES; q++)
            scores[q] = decide(n, FEATURES, supports, weights, samples[q]);
        sum = checksum(sum, scores, sizeof scores);
    }

    int q = random_below(SAMPLES);
    double expected = 0;
    for (int s = n - 1; s >= 0; s--) {
        double product = 0;
        for (int i = FEATURES - 1; i >= 0; i--)
            product += (double)supports[s][i] * samples[q][i];
        expected += weights[s] * (product * product + 2 * product + 1);
    }
    check_close(scores[q], expected, (64 + n) * REAL_EPSILON * expected, "the expanded square gives the score");
    print_checksum(sum);
    free_rows(supports, n);
    free_rows(samples, SAMPLES);
    free(weights);
    return 0;
}
