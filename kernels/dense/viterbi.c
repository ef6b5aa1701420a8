// The likeliest path through a hidden Markov model of 64 states; the size is the number of observations.
#include "../harness.h"

#define STATES 64
#define SYMBOLS 16

// Costs are negative logarithms of unnormalised weights.
static real transition[STATES][STATES], emission[STATES][SYMBOLS];

static real decode(int n, const int *seen, unsigned char (*came_from)[STATES], int *path)
{
    real cost[STATES] = {0}, next[STATES];
    for (int t = 0; t < n; t++) {
        for (int to = 0; to < STATES; to++) {
            int best = 0;
            real lowest = cost[0] + transition[0][to];
            for (int from = 1; from < STATES; from++)
                if (cost[from] + transition[from][to] < lowest) {
                    lowest = cost[from] + transition[from][to];
                    best = from;
                }
            next[to] = lowest + emission[to][seen[t]];
            came_from[t][to] = (unsigned char)best;
        }
        memcpy(cost, next, sizeof cost);
    }
    for (int state = 0; state < STATES; state++)
        if (cost[state] < cost[path[n]])
            path[n] = state;
    for (int t = n - 1; t >= 0; t--)
        path[t] = came_from[t][path[t + 1]];
    return cost[path[n]];
}

static double step_cost(int from, int to, int symbol)
{
    return (double)transition[from][to] + emission[to][symbol];
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 10000, 100000);
    int *seen = ALLOCATE(int, n), *path = ALLOCATE(int, n + 1);
    unsigned char(*came_from)[STATES] = allocate_zeroed(n, sizeof *came_from);
    // Multiples of 1/64 add exactly, even in float.
    for (int state = 0; state < STATES; state++) {
        for (int to = 0; to < STATES; to++)
            transition[state][to] = (real)random_below(512) / 64;
        for (int symbol = 0; symbol < SYMBOLS; symbol++)
            emission[state][symbol] = (real)random_below(256) / 64;
    }
    for (int t = 0; t < n; t++)
        seen[t] = random_below(SYMBOLS);

    real lowest = decode(n, seen, came_from, path);

    double total = 0;
    for (int t = 0; t < n; t++)
        total += step_cost(path[t], path[t + 1], seen[t]);
    check(total == lowest, "the path has the reported cost");
    for (int t = 1; t < n; t++) {
        int other = random_below(STATES);
        check(step_cost(path[t - 1], path[t], seen[t - 1]) + step_cost(path[t], path[t + 1], seen[t]) <=
                  step_cost(path[t - 1], other, seen[t - 1]) + step_cost(other, path[t + 1], seen[t]),
              "no detour through another state is cheaper");
    }
    print_checksum(checksum(checksum(0, &lowest, sizeof lowest), path, (n + 1) * sizeof *path));
    free(seen);
    free(path);
    free(came_from);
    return 0;
}
