// Poisson's equation on a square, solved in place by successive over-relaxation.
#include "../harness.h"

static void relax(int side, int sweeps, real omega, real u[side][side], real source[side][side])
{
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (int i = 1; i < side - 1; i++)
            for (int j = 1; j < side - 1; j++) {
                real balanced = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] + source[i][j]) / 4;
                u[i][j] += omega * (balanced - u[i][j]);
            }
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 128, 4000), side = n + 2;
    real(*u)[side] = allocate_zeroed(3 * side, sizeof *u);
    real(*source)[side] = u + side, (*answer)[side] = source + side;
    // The source is made from a random answer, which the solver must find again.
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++)
            answer[i][j] = random_real();
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++)
            source[i][j] = 4 * answer[i][j] - answer[i - 1][j] - answer[i + 1][j] - answer[i][j - 1] - answer[i][j + 1];

    relax(side, 3 * side, (real)(2 / (1 + sin(PI / (n + 1)))), u, source);

    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++)
            check_close(u[i][j], answer[i][j], 1e-5 + 8 * side * REAL_EPSILON, "the known solution is found");
    print_checksum(checksum(0, u, side * sizeof *u));
    free(u);
    return 0;
}
