// Merge sort: top-down sorting of random keys through a scratch array.
#include "../harness.h"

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
    int n = size_argument(argc, argv, 290000, 100000000);
    real *keys = ALLOCATE(real, n), *scratch = ALLOCATE(real, n);
    for (int i = 0; i < n; i++)
        keys[i] = random_real();
    uint64_t before = fingerprint(n, keys);

    sort(n, keys, scratch);

    for (int i = 1; i < n; i++)
        check(keys[i - 1] <= keys[i], "the keys are in order");
    check(fingerprint(n, keys) == before, "the result is a permutation of the input");
    print_checksum(checksum(0, keys, n * sizeof *keys));
    free(keys);
    free(scratch);
    return 0;
}
