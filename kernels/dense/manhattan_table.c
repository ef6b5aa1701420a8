// The table of city-block distances between samples stored one feature to a row.
#include "../harness.h"

static void distances(int samples, int features, real x[features][samples], real d[samples][samples])
{
    for (int i = 0; i < samples; i++)
        for (int j = i + 1; j < samples; j++) {
            d[i][j] = 0;
            for (int f = 0; f < features; f++)
                d[i][j] += real_abs(x[f][i] - x[f][j]);
            d[j][i] = d[i][j];
        }
}

int main(int argc, char **argv)
{
    int samples = size_argument(argc, argv, 320, 5000), features = samples + 20;
    real(*x)[samples] = allocate_zeroed(features, sizeof *x), (*d)[samples] = allocate_zeroed(samples, sizeof *d);
    for (int f = 0; f < features; f++)
        for (int i = 0; i < samples; i++)
            x[f][i] = random_real();

    distances(samples, features, x, d);

    for (int probe = 0; probe < 64; probe++) {
        int i = random_below(samples), j = random_below(samples);
        double both = 0, shared = 0;
        for (int f = 0; f < features; f++) {
            both += (double)x[f][i] + x[f][j];
            shared += x[f][i] < x[f][j] ? x[f][i] : x[f][j];
        }
        check_close(d[i][j], both - 2 * shared, 4 * sqrt(features) * features * REAL_EPSILON,
                    "the distance is what the two samples do not share");
    }
    print_checksum(checksum(0, d, samples * sizeof *d));
    free(x);
    free(d);
    return 0;
}
