// The frame of every parallel variant. A kernel's header in this folder defines SERIAL_PROGRAM, USUAL_SIZE and
// LARGEST_SIZE, includes this file, and supplies `struct Problem` and `run`. Each variant supplies `compute`.
#include <time.h>

#include "intervals.h"
#include "serial_result.h"

typedef struct Problem Problem;
static void run(int n);
static void compute(const Problem *p);

static struct {
    int check, time, serial_placement;
} options;

static uint64_t result_sum;

// Linux puts a page on the node of the thread that first writes it, so the thread that will compute on an
// interval fills it.
static inline void place_memory(const Problem *p, int items, void (*fill)(const Problem *, Interval))
{
#ifdef _OPENMP
#pragma omp parallel if (!options.serial_placement)
    fill(p, own_interval(items));
#else
    fill(p, between(0, items));
#endif
}

static void compute_timed(const Problem *p)
{
    struct timespec start, end;
    timespec_get(&start, TIME_UTC);
    compute(p);
    timespec_get(&end, TIME_UTC);
    if (options.time)
        printf("seconds %.9f\n", (double)(end.tv_sec - start.tv_sec) + (end.tv_nsec - start.tv_nsec) / 1e9);
}

static inline void report_exactly(const void *result, size_t bytes)
{
    result_sum = checksum(result_sum, result, bytes);
    if (options.check)
        check(!memcmp(result, next_serial_result(bytes), bytes), "the result is exactly the serial one");
}

// The order of operations is the serial one; the tolerance is for compilers that fuse them differently.
static inline void report_within(double epsilons, const real *result, size_t count)
{
    result_sum = checksum(result_sum, result, count * sizeof *result);
    if (!options.check)
        return;
    const real *serial = (const real *)next_serial_result(count * sizeof *result);
    for (size_t i = 0; i < count; i++)
        check_close(result[i], serial[i], epsilons * REAL_EPSILON * (1 + fabs(serial[i])),
                    "every element matches the serial result");
}

// Removes the options from the arguments, and says how many are left.
static int take_options(int argc, char **argv)
{
    int left = 1;
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--check"))
            options.check = 1;
        else if (!strcmp(argv[i], "--time"))
            options.time = 1;
        else if (!strcmp(argv[i], "--placement=serial"))
            options.serial_placement = 1;
        else if (!strcmp(argv[i], "--placement=first-touch"))
            options.serial_placement = 0;
        else if (strncmp(argv[i], "--", 2))
            argv[left++] = argv[i];
        else {
            fprintf(stderr, "usage: %s [SIZE] [--check] [--time] [--placement=first-touch|serial]\n", argv[0]);
            exit(2);
        }
    }
    return left;
}

int main(int argc, char **argv)
{
    argc = take_options(argc, argv);
    int n = size_argument(argc, argv, USUAL_SIZE, LARGEST_SIZE);
#ifdef START_DEVICE
    START_DEVICE();
#endif
    if (options.check)
        serial_main(argc, argv);
    run(n);
    check(serial_result.compared == serial_result.size, "all of the serial result has been compared");
    print_checksum(result_sum);
    free(serial_result.bytes);
    return 0;
}
