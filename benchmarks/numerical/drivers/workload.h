/* What the drivers share: seeded numbers, and a digest that shows a change in any bit of a result. */
#include <stdio.h>
#include <stdlib.h>

static unsigned long long workload_state, workload_digest = 14695981039346656037ULL;

/* Every driver is run as `driver SEED SIZE`. Returns the size. */
static inline int start_workload(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s SEED SIZE\n", argv[0]);
        exit(2);
    }
    workload_state = strtoull(argv[1], NULL, 10);
    return atoi(argv[2]);
}

/* From -1 to 1. */
static inline double uniform(void) {
    workload_state = workload_state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (double)(workload_state >> 11) / 4503599627370496.0 - 1;
}

static inline void add_to_digest(const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        workload_digest = (workload_digest ^ ((const unsigned char *)data)[i]) * 1099511628211ULL;
}

static inline void print_digest(const char *result) { printf("%s %016llx\n", result, workload_digest); }
