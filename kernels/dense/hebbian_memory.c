// An associative memory that recalls each key and adds an outer product to correct what it got wrong.
#include "../harness.h"

typedef struct {
    int size;
    real **link;
} memory;

static void learn(memory *m, const real *key, const real *value, real *recalled)
{
    for (int out = 0; out < m->size; out++) {
        recalled[out] = 0;
        for (int in = 0; in < m->size; in++)
            recalled[out] += key[in] * m->link[in][out];
    }
    for (int in = 0; in < m->size; in++)
        for (int out = 0; out < m->size; out++)
            m->link[in][out] += key[in] * (value[out] - recalled[out]) / m->size;
}

int main(int argc, char **argv)
{
    int n = size_argument(argc, argv, 190, 4000);
    memory m = {n, ALLOCATE(real *, n)};
    real *key = ALLOCATE(real, 3 * n), *value = key + n, *recalled = value + n;
    for (int i = 0; i < n; i++)
        m.link[i] = ALLOCATE(real, n);

    for (int pattern = 0; pattern < n; pattern++) {
        for (int i = 0; i < n; i++) {
            key[i] = 2 * random_below(2) - 1;
            value[i] = random_real();
        }
        learn(&m, key, value, recalled);
        int out = random_below(n);
        double found = 0;
        for (int in = 0; in < n; in++)
            found += key[in] * m.link[in][out];
        check_close(found, value[out], (16 + n) * REAL_EPSILON, "the newest pattern is recalled exactly");
    }

    uint64_t sum = 0;
    for (int i = 0; i < n; i++) {
        sum = checksum(sum, m.link[i], n * sizeof(real));
        free(m.link[i]);
    }
    print_checksum(sum);
    free(m.link);
    free(key);
    return 0;
}
