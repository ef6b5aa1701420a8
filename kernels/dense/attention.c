// Causal attention: each token averages the values of those before it, weighted by a softmax of key matches.
#include "../harness.h"

#define WIDTH 48

typedef real embedding[WIDTH];

void attend(int tokens, embedding *query, embedding *key, embedding *value, embedding *out, real *weight)
{
    for (int t = 0; t < tokens; t++) {
        real total = 0;
        for (int s = 0; s <= t; s++) {
            real score = 0;
            for (int d = 0; d < WIDTH; d++)
                score += query[t][d] * key[s][d];
            weight[s] = real_exp(score / 7);
            total += weight[s];
        }
        for (int s = 0; s <= t; s++)
            for (int d = 0; d < WIDTH; d++)
                out[t][d] += weight[s] * value[s][d];
        for (int d = 0; d < WIDTH; d++)
            out[t][d] /= total;
    }
}

int main(int argc, char **argv)
{
    int tokens = size_argument(argc, argv, 700, 20000);
    embedding *query = ALLOCATE(embedding, 4 * tokens), *key = query + tokens, *value = key + tokens;
    embedding *out = value + tokens;
    real *weight = ALLOCATE(real, tokens);
    for (int t = 0; t < 3 * tokens; t++)
        for (int d = 0; d < WIDTH; d++)
            query[t][d] = 2 * random_real() - 1;

    attend(tokens, query, key, value, out, weight);

    for (int probe = 0; probe < 8; probe++) {
        int t = random_below(tokens), feature = random_below(WIDTH);
        double moment = 0;
        for (int s = 0; s <= t; s++) {
            double score = 0;
            for (int d = 0; d < WIDTH; d++)
                score += (double)query[t][d] * key[s][d];
            moment += exp(score / 7) * (value[s][feature] - out[t][feature]);
        }
        check_close(moment, 0, 32 * (t + 1) * REAL_EPSILON, "the weighted values balance about the output");
    }
    print_checksum(checksum(0, out, tokens * sizeof *out));
    free(query);
    free(weight);
    return 0;
}
