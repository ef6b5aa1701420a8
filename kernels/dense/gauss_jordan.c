// In-place inversion of fixed-size matrices by Gauss-Jordan elimination; the size is their number.
#include "../harness.h"

#define N 180

real original[N][N], inverse[N][N];

// The matrices are diagonally dominant, so no pivoting is needed.
void invert(real a[N][N])
{
    for (int k = 0; k < N; k++) {
        real scale = 1 / a[k][k];
        a[k][k] = 1;
        for (int j = 0; j < N; j++)
            a[k][j] *= scale;
        for (int i = 0; i < N; i++) {
            if (i == k)
                continue;
            real factor = a[i][k];
            a[i][k] = 0;
            for (int j = 0; j < N; j++)
                a[i][j] -= factor * a[k][j];
        }
    }
}

int main(int argc, char **argv)
{
    int matrices = size_argument(argc, argv, 8, 1000000);
    uint64_t sum = 0;
    for (int matrix = 0; matrix < matrices; matrix++) {
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++)
                original[i][j] = inverse[i][j] = random_real() + (i == j ? N : 0);

        invert(inverse);

        int column = random_below(N);
        for (int i = 0; i < N; i++) {
            double product = 0;
            for (int k = 0; k < N; k++)
                product += (double)original[i][k] * inverse[k][column];
            check_close(product, i == column, N * REAL_EPSILON, "a matrix times its inverse is the identity");
        }
        sum = checksum(sum, inverse, sizeof inverse);
    }
    print_checksum(sum);
    return 0;
}
