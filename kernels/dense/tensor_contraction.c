// Contraction of two four-index tensors over two indices, as in coupled-cluster chemistry.
#include "../harness.h"

static void contract(int o, int v, real t[o][o][v][v], real w[o][v][v][o], real r[o][o][v][v])
{
    for (int i = 0; i < o; i++)
        for (int j = 0; j < o; j++)
            for (int a = 0; a < v; a++)
                for (int b = 0; b < v; b++)
                    for (int k = 0; k < o; k++)
                        for (int c = 0; c < v; c++)
                            r[i][j][a][b] += t[i][k][a][c] * w[k][b][c][j];
}

int main(int argc, char **argv)
{
    int virtuals = size_argument(argc, argv, 27, 150), occupied = 1 + virtuals * 2 / 5;
    int pairs = occupied * virtuals, count = pairs * pairs;
    real *t = ALLOCATE(real, count), *w = ALLOCATE(real, count), *r = ALLOCATE(real, count);
    for (int i = 0; i < count; i++) {
        t[i] = random_real();
        w[i] = random_real();
    }

    contract(occupied, virtuals, (void *)t, (void *)w, (void *)r);

    for (int probe = 0; probe < 64; probe++) {
        int at = random_below(count);
        int b = at % virtuals, a = at / virtuals % virtuals;
        int j = at / virtuals / virtuals % occupied, i = at / virtuals / pairs;
        double expected = 0;
        for (int pair = 0; pair < pairs; pair++) {
            int k = pair % occupied, c = pair / occupied;
            expected += (double)t[((i * occupied + k) * virtuals + a) * virtuals + c] *
                        w[((k * virtuals + b) * virtuals + c) * occupied + j];
        }
        check_close(r[at], expected, 8 * sqrt(pairs) * REAL_EPSILON * expected, "an element equals its defining sum");
    }
    print_checksum(checksum(0, r, count * sizeof *r));
    free(t);
    free(w);
    free(r);
    return 0;
}
