// The prices of a call and a put option, rolled back through a binomial tree of share prices.
#include "../harness.h"

static real price(int steps, const real *share, real strike, int sign, real up_chance, real *value)
{
    for (int node = 0; node <= steps; node++) {
        real gain = sign * (share[node] - strike);
        // The fee keeps worthless nodes from fading into denormals.
        value[node] = 1 + (gain > 0 ? gain : 0);
    }
    for (int step = steps; step > 0; step--)
        for (int node = 0; node < step; node++)
            value[node] += up_chance * (value[node + 1] - value[node]);
    return value[0] - 1;
}

int main(int argc, char **argv)
{
    int steps = size_argument(argc, argv, 2400, 30000);
    const double spot = 100, jump = 0.2 / sqrt(steps), up_chance = 1 / (1 + exp(jump));
    real *share = ALLOCATE(real, steps + 1), *value = ALLOCATE(real, steps + 1);
    for (int node = 0; node <= steps; node++)
        share[node] = spot * exp(jump * (2 * node - steps));

    uint64_t sum = 0;
    for (int strike = 80; strike <= 120; strike += 10) {
        real call = price(steps, share, strike, 1, up_chance, value);
        sum = checksum(sum, value, (steps + 1) * sizeof *value);
        real put = price(steps, share, strike, -1, up_chance, value);
        sum = checksum(sum, value, (steps + 1) * sizeof *value);
        check_close(call - put, spot - strike, spot * (8 + steps) * REAL_EPSILON, "calls and puts are at parity");
    }
    print_checksum(sum);
    free(share);
    free(value);
    return 0;
}
