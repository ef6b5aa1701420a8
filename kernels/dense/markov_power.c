// Transition probabilities of a Markov chain after 16 steps, by repeated matrix squaring.
#include "../harness.h"

enum { SQUARINGS = 4 };

static void square(int n, real p[n][n], real result[n][n])
{
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++)
            result[i][j] = 0;
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++)
                result[i][j] += p[i][k] * p[k][j];
    }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 262, 5000);
    real(*step)[n] = allocate_zeroed(3 * n, sizeof *step), (*power)[n] = step + n, (*spare)[n] = power + n;
    // A chain that mostly stays put has not forgotten its start after 16 steps.
    for (int i = 0; i < n; i++) {
        real leaving = 0;
        for (int j = 0; j < n; j++) {
            step[i][j] = (1 + random_real()) / (16 * n);
            leaving += step[i][j];
        }
        step[i][i] += 1 - leaving;
    }
    memcpy(power, step, n * sizeof *step);

    for (int round = 0; round < SQUARINGS / 2; round++) {
        square(n, power, spare);
        square(n, spare, power);
    }

    int start = random_below(n);
    double *now = ALLOCATE(double, 2 * n), *next = now + n;
    now[start] = 1;
    for (int t = 0; t < 1 << SQUARINGS; t++) {
        memset(next, 0, n * sizeof *next);
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                next[j] += now[i] * step[i][j];
        memcpy(now, next, n * sizeof *now);
    }
    for (int j = 0; j < n; j++)
        check_close(power[start][j], now[j], 32 * n * REAL_EPSILON * now[j], "a row matches 16 single steps");
    print_checksum(checksum(0, power, n * sizeof *power));
    free(step);
    free(now);
    return 0;
}
