// What every kernel shares. Valid C11 and C++17; kept small, as it is part of each program's features.
#ifndef CTCC_HARNESS_H
#define CTCC_HARNESS_H

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef REAL
#define REAL double
#endif
typedef REAL real;

// Chosen by the preprocessor, so that no branch is left in a kernel's loops.
#define PASTED(a, b) a##b
#define EXPANDED_AND_PASTED(a, b) PASTED(a, b)
#define CHOOSE_float(single, twice) single
#define CHOOSE_double(single, twice) twice
#define BY_PRECISION(single, twice) EXPANDED_AND_PASTED(CHOOSE_, REAL)(single, twice)

#define REAL_EPSILON ((double)BY_PRECISION(FLT_EPSILON, DBL_EPSILON))
#define real_sqrt BY_PRECISION(sqrtf, sqrt)
#define real_abs BY_PRECISION(fabsf, fabs)
#define real_exp BY_PRECISION(expf, exp)
#define PI 3.14159265358979323846

// The optional argument, from 1 to `largest`; anything else ends the program with status 2.
static inline int size_argument(int argc, char **argv, int usual, int largest)
{
    if (argc < 2)
        return usual;
    char *end;
    long size = strtol(argv[1], &end, 10);
    if (argc > 2 || *end || size < 1 || size > largest) {
        fprintf(stderr, "%s takes one size, a whole number from 1 to %d (default %d)\n", argv[0], largest, usual);
        exit(2);
    }
    return (int)size;
}

static inline void *allocate_zeroed(size_t count, size_t item_bytes)
{
    void *memory = calloc(count ? count : 1, item_bytes);
    if (!memory) {
        fputs("not enough memory: give a smaller size\n", stderr);
        exit(2);
    }
    return memory;
}
#define ALLOCATE(type, count) ((type *)allocate_zeroed((count), sizeof(type)))

// A linear congruential generator, whose high half is the good one. Separate states give separate streams.
static inline uint32_t next_bits(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(*state >> 32);
}

// Call these once per expression: compilers evaluate operands in different orders.
static inline uint32_t random_bits(void)
{
    static uint64_t state = 0x5eed;
    return next_bits(&state);
}

static inline int random_below(int bound)
{
    return (int)((uint64_t)random_bits() * (uint32_t)bound >> 32);
}

// Uniform in [0, 1), and the same value in float and double.
static inline real random_real(void)
{
    return (real)(random_bits() >> 8) / 16777216;
}

// Folds the exact bits of a result (no padding, no pointers) into `sum`, which starts at 0.
static inline uint64_t checksum(uint64_t sum, const void *result, size_t bytes)
{
    const unsigned char *at = (const unsigned char *)result;
    uint64_t word;
    for (; bytes >= sizeof word; bytes -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        sum = ((sum << 29 | sum >> 35) ^ word) * 0x9e3779b97f4a7c15u + 1;
    }
    word = 0;
    memcpy(&word, at, bytes);
    return ((sum << 29 | sum >> 35) ^ word) * 0x9e3779b97f4a7c15u + 1;
}

static inline void print_checksum(uint64_t sum)
{
    printf("checksum %016llx\n", (unsigned long long)sum);
}

static inline void check(int holds, const char *property)
{
    if (!holds) {
        fprintf(stderr, "check failed: %s\n", property);
        exit(1);
    }
}

// A NaN fails.
static inline void check_close(double found, double expected, double tolerance, const char *property)
{
    check(fabs(found - expected) <= tolerance, property);
}

#endif
