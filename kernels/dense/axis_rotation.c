// Cyclic transposition of the three axes of an array, as between the stages of a 3D transform.
#include "../harness.h"

// From [a][b][c] to [c][a][b].
static void rotate(size_t na, size_t nb, size_t nc, const real *restrict from, real *restrict to)
{
    for (size_t a = 0; a < na; a++)
        for (size_t b = 0; b < nb; b++)
            for (size_t c = 0; c < nc; c++)
                to[(c * na + a) * nb + b] = from[(a * nb + b) * nc + c];
}

int main(int argc, char **argv)
{
    size_t n = size_argument(argc, argv, 56, 300), na = n, nb = n + 2, nc = n + 5, count = na * nb * nc;
    real *from = ALLOCATE(real, count), *to = ALLOCATE(real, count);
    for (size_t i = 0; i < count; i++)
        from[i] = random_real();
    uint64_t original = checksum(0, from, count * sizeof *from), sum = 0;

    for (int turn = 0; turn < 3 * 50; turn++) {
        rotate(na, nb, nc, from, to);
        size_t probe = random_below(count);
        check(to[probe] == from[probe % (na * nb) * nc + probe / (na * nb)], "the last axis comes first");
        if (turn < 2)
            sum = checksum(sum, to, count * sizeof *to);
        size_t last = nc;
        nc = nb;
        nb = na;
        na = last;
        real *spare = from;
        from = to;
        to = spare;
    }

    check(checksum(0, from, count * sizeof *from) == original, "whole turns restore the array");
    print_checksum(sum);
    free(from);
    free(to);
    return 0;
}
