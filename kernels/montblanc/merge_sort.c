// Merge sort: top-down sorting of random keys through a scratch array.
#include "../harness.h"

enum { ROUNDS = 4 };

static void merge(const real *keys, int middle, int n, real *merged)
{
    int left = 0, right = middle, out = 0;
    while (left < middle && right < n) {
        if (keys[left] <= keys[right])
            merged[out++] = keys[left++];
        else
            merged[out++] = keys[right++];
    }
    while (left < middle)
        merged[out++] = keys[left++];
    while (right < n)
        merged[out++] = keys[right++];
}

static void sort(int n, real *keys, real *scratch)
{
    if (n < 2)
        return;
    int middle = n / 2;
    sort(middle, keys, scratch);
    sort(n - middle, keys + middle, scratch + middle);
    merge(keys, middle, n, scratch);
    memcpy(keys, scratch, n * sizeof *keys);
}

// The same for every order of the same keys.
static uint64_t fingerprint(int n, const real *keys)
{
    uint64_t total = 0;
    for (int i = 0; i < n; i++) {
        uint64_t mixed = checksum(0, &keys[i], sizeof *keys);
        total += mixed ^ mixed >> 31;
    }
    return total;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 80000, 100000000);
    real *input = ALLOCATE(real, 3 * n), *keys = input + n, *scratch = keys + n;
    for (int i = 0; i < n; i++)
        input[i] = random_real();

    // Each round starts from another rotation of the input, so that no branch history repeats.
    for (int round = 0; round < ROUNDS; round++) {
        int cut = random_below(n);
        memcpy(keys, input + cut, (n - cut) * sizeof *keys);
        memcpy(keys + n - cut, input, cut * sizeof *keys);
        sort(n, keys, scratch);
    }

    for (int i = 1; i < n; i++)
        check(keys[i - 1] <= keys[i], "the keys are in order");
    check(fingerprint(n, keys) == fingerprint(n, input), "the result is a permutation of the input");
    print_checksum(checksum(0, keys, n * sizeof *keys));
    free(input);
    return 0;
}
