// The schoolbook product of two long numbers in base 10000, with the carries settled at the end.
#include "../harness.h"

enum { BASE = 10000, PRIME = 1000003 };

static void multiply(size_t n, const uint32_t *a, const uint32_t *b, uint64_t *product)
{
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j < n; j++)
            product[i + j] += a[i] * b[j];
    for (size_t k = 0; k + 1 < 2 * n; k++) {
        product[k + 1] += product[k] / BASE;
        product[k] %= BASE;
    }
}

int main(int argc, char **argv)
{
    size_t n = size_argument(argc, argv, 5200, 200000);
    uint32_t *a = ALLOCATE(uint32_t, n), *b = ALLOCATE(uint32_t, n);
    uint64_t *product = ALLOCATE(uint64_t, 2 * n), a_rest = 0, b_rest = 0, rest = 0;
    for (size_t i = n; i-- > 0;) {
        a[i] = random_below(BASE);
        b[i] = random_below(BASE);
        a_rest = (a_rest * BASE + a[i]) % PRIME;
        b_rest = (b_rest * BASE + b[i]) % PRIME;
    }

    multiply(n, a, b, product);

    for (size_t k = 2 * n; k-- > 0;) {
        check(product[k] < BASE, "every carry is settled");
        rest = (rest * BASE + product[k]) % PRIME;
    }
    check(rest == a_rest * b_rest % PRIME, "the remainders multiply too");
    print_checksum(checksum(0, product, 2 * n * sizeof *product));
    free(a);
    free(b);
    free(product);
    return 0;
}
