// A non-negative matrix fitted by a product WH, updating H multiplicatively; the size is the number of updates.
#include "../harness.h"

#define M 110
#define N 130
#define RANK 36

static real v[M][N], w[M][RANK], h[RANK][N], ratio[M][N], weight[RANK];

static void update(void)
{
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++) {
            real fitted = 0;
            for (int r = 0; r < RANK; r++)
                fitted += w[i][r] * h[r][j];
            ratio[i][j] = v[i][j] / fitted;
        }
    for (int r = 0; r < RANK; r++)
        for (int j = 0; j < N; j++) {
            real pull = 0;
            for (int i = 0; i < M; i++)
                pull += w[i][r] * ratio[i][j];
            h[r][j] *= pull / weight[r];
        }
}

int main(int argc, char **argv)
{
    int updates = size_argument(argc, argv, 34, 400);
    for (int r = 0; r < RANK; r++) {
        for (int i = 0; i < M; i++)
            weight[r] += w[i][r] = (real)0.5 + random_real();
        for (int j = 0; j < N; j++)
            h[r][j] = 1;
    }
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++)
            v[i][j] = 1 + random_real();

    for (int round = 0; round < updates; round++)
        update();

    for (int j = 0; j < N; j++) {
        double wanted = 0, fitted = 0;
        for (int i = 0; i < M; i++)
            wanted += v[i][j];
        for (int r = 0; r < RANK; r++)
            fitted += (double)weight[r] * h[r][j];
        check_close(fitted / wanted, 1, 64 * REAL_EPSILON, "the product has the matrix's column sums");
    }
    print_checksum(checksum(0, h, sizeof h));
    return 0;
}
