// A Bloom filter of variable-length keys, with a byte-wise hash and several probes for each key.
#include "../harness.h"

enum { PROBES = 7, BITS_PER_KEY = 12, LONGEST = 40, ROUNDS = 20 };

struct filter {
    uint64_t *words, seed;
    uint32_t bits;
};

static uint64_t hash(uint64_t state, const char *key)
{
    while (*key)
        state = (state ^ (uint8_t)*key++) * 0x100000001b3u;
    state = (state ^ state >> 31) * 0x9e3779b97f4a7c15u;
    return state ^ state >> 29;
}

static uint32_t position(const struct filter *f, uint64_t hashed, uint32_t probe)
{
    uint32_t mixed = (uint32_t)hashed + probe * (uint32_t)(hashed >> 32);
    return (uint64_t)mixed * f->bits >> 32;
}

static void add(struct filter *f, const char *key)
{
    uint64_t hashed = hash(f->seed, key);
    for (int probe = 0; probe < PROBES; probe++) {
        uint32_t bit = position(f, hashed, probe);
        f->words[bit / 64] |= (uint64_t)1 << bit % 64;
    }
}

static int may_hold(const struct filter *f, const char *key)
{
    uint64_t hashed = hash(f->seed, key);
    for (int probe = 0; probe < PROBES; probe++) {
        uint32_t bit = position(f, hashed, probe);
        if (!(f->words[bit / 64] >> bit % 64 & 1))
            return 0;
    }
    return 1;
}

int main(int argc, char **argv)
{
    int count = size_argument(argc, argv, 8900, 5000000), words = count * BITS_PER_KEY / 64 + 1, mistaken = 0;
    char(*keys)[LONGEST + 1] = allocate_zeroed(count, sizeof *keys);
    for (int k = 0; k < count; k++)
        for (int i = 0, length = 10 + random_below(LONGEST - 9); i < length; i++)
            keys[k][i] = 'a' + random_below(26);
    struct filter filter = {ALLOCATE(uint64_t, words), 0, 64 * words};

    for (; filter.seed < ROUNDS; filter.seed++) {
        memset(filter.words, 0, words * sizeof *filter.words);
        for (int k = 0; k < count; k++)
            add(&filter, keys[k]);
        for (int k = 0; k < count; k++) {
            check(may_hold(&filter, keys[k]), "no key that was added is denied");
            mistaken += may_hold(&filter, keys[k] + 1);
        }
    }

    check(mistaken <= 5 + ROUNDS * count / 50, "few other keys are accepted");
    print_checksum(checksum(mistaken, filter.words, words * sizeof *filter.words));
    free(keys);
    free(filter.words);
    return 0;
}
