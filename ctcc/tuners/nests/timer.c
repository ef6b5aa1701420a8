/* Runs versions of one loop nest on made-up data, compares their results and times them.

   Arguments: a library and the index of an entry in its `ctcc_entries`, for each version. The first is the user's
   loop, and the second gives the results to match. Standard input has whole numbers: the rounds, whether slow
   versions may be dropped, whether those that decline are timed, and the count of sizes; then each size as memory.py writes it. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { INTEGERS, FLOATS, INDICES, VALUE, POINTERS };
enum { MARGIN = 1 << 20, RANGES = 3 };
typedef union { long whole; double wide; float narrow; void *pointer; } Slot;
typedef int (*Entry)(void *);
typedef struct { long holds, width, start, step, cells, first, rise; } Fill;

static char *memory, *pristine, *expected;
static long counts_declined, length, calls, width, fill_count;
static long *kinds, *values;
static Slot *given, *slots, *expected_slots;
static Fill *fills;
static Entry users_loop;

static long number(void)
{
    long value;
    if (scanf("%ld", &value) != 1)
        exit(2);
    return value;
}

static unsigned long drawn(void)
{
    static unsigned long state = 1;
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    return state >> 40;
}

static void fill(const Fill *how, int range)
{
    static const double least[RANGES] = {-1, 0.5, 0.001}, spread[RANGES] = {2, 1, 0.004};
    for (long cell = 0; cell < how->cells; cell++) {
        double wide = least[range] + spread[range] * (drawn() + 0.3) / (1 << 24);
        float narrow = wide;
        long whole = how->holds == INTEGERS ? 1 + (long)(drawn() % 100)
                   : how->holds == INDICES ? (cell + (long)(drawn() % 64)) % how->first
                   : how->holds == POINTERS ? (long)(memory + how->first + cell * how->rise) : how->first;
        whole = how->holds == INDICES && how->width < 4 ? whole & ((1L << (8 * how->width - 1)) - 1) : whole;
        const void *from = how->holds != FLOATS ? (void *)&whole : how->width == 4 ? (void *)&narrow : (void *)&wide;
        char *to = pristine + how->start + cell * how->step;
        if (how->width == 8)
            memcpy(to, from, 8);
        else
            memcpy(to, from, how->width);
    }
}

static int is_finite(void)
{
    for (const Fill *how = fills; how < fills + fill_count; how++)
        for (long cell = 0; how->holds == FLOATS && cell < how->cells; cell++) {
            Slot value = {0};
            long place = how->start + cell * how->step;
            memcpy(&value, memory + place, how->width == 4 ? 4 : 8);
            if (!(how->width == 4 ? isfinite(value.narrow) : isfinite(value.wide))
                && memcmp(memory + place, pristine + place, how->width))
                return 0;
        }
    for (long slot = 0; slot < calls * width; slot++)
        if (kinds[slot] > 1 && !(kinds[slot] == 3 ? isfinite(slots[slot].narrow) : isfinite(slots[slot].wide)))
            return 0;
    return 1;
}

/* As in the user's function: a call, and the loop if that declines. */
static __attribute__((noinline)) int guarded(Entry entry, Slot *own)
{
    return entry(own) || !users_loop(own);
}

/* Nanoseconds for one of each call; negative if the guard declined. */
static double run(Entry entry, long repeats)
{
    struct timespec before, after;
    int is_taken = 1;
    clock_gettime(CLOCK_MONOTONIC, &before);
    for (long repeat = 0; repeat < repeats; repeat++)
        for (long call = 0; call < calls; call++) {
            Slot *own = slots + call * width;
            for (long slot = 0; slot < width; slot++)
                ((volatile Slot *)own)[slot].whole = given[call * width + slot].whole;
            is_taken &= entry == users_loop ? entry(own) : guarded(entry, own);
        }
    clock_gettime(CLOCK_MONOTONIC, &after);
    return (is_taken || counts_declined ? 1 : -1) * (1e9 * (after.tv_sec - before.tv_sec) + (after.tv_nsec - before.tv_nsec)) / repeats;
}

static double run_afresh(Entry entry, long repeats)
{
    memcpy(memory, pristine, length);
    if (repeats > 1) {
        run(entry, repeats);
        memcpy(memory, pristine, length);
    }
    return run(entry, repeats);
}

static void read_size(void)
{
    length = number() + 8, calls = number(), width = number(), fill_count = number();
    char *mapped = mmap(0, length + 2 * MARGIN, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(memory = mapped + MARGIN, length, PROT_READ | PROT_WRITE);
    pristine = calloc(length, 1), expected = malloc(length);
    kinds = calloc(calls * width + 1, sizeof *kinds), values = calloc(calls * width + 1, sizeof *values);
    given = calloc(3 * (calls * width + 1), sizeof *given);
    slots = given + calls * width, expected_slots = slots + calls * width;
    for (long slot = 0; slot < calls * width; slot++)
        kinds[slot] = number(), values[slot] = number();
    fills = calloc(fill_count + 1, sizeof *fills);
    for (long *field = (long *)fills; field < (long *)(fills + fill_count); field++)
        *field = number();
}

/* The first range of numbers for which the nest's results are finite. */
static int make_data(Entry reference)
{
    for (int range = 0; range < RANGES; range++) {
        for (long index = 0; index < fill_count; index++)
            fill(fills + index, range);
        for (long slot = 0; slot < calls * width; slot++) {
            double real = (0.55 + 0.031 * (slot % width % 13)) / (range == RANGES - 1 ? 16 : 1);
            given[slot].whole = kinds[slot] == 1 ? (long)(memory + values[slot]) : values[slot];
            if (kinds[slot] == 2)
                given[slot].wide = real;
            if (kinds[slot] == 3)
                given[slot].narrow = real;
        }
        errno = 0;
        run_afresh(reference, 1);
        if (!errno && is_finite()) {
            memcpy(expected, memory, length);
            memcpy(expected_slots, slots, calls * width * sizeof *slots);
            return 1;
        }
    }
    return 0;
}

static void time_size(long size, Entry *entries, int count, long rounds, long prunes)
{
    double first[count], least = INFINITY;
    for (int index = 0; index < count; index++) {
        printf("trying %d\n", index);
        fflush(stdout);
        first[index] = index == 1 ? -1 : run_afresh(entries[index], 1);
        int differs = memcmp(expected, memory, length) || memcmp(expected_slots, slots, calls * width * sizeof *slots);
        if (index > 1 && differs)
            printf("wrong %ld %d\n", size, index), first[index] = -1;
        least = first[index] > 0 && first[index] < least ? first[index] : least;
    }
    puts("trying 0");
    fflush(stdout);
    long repeats = least > 1e5 ? 1 : least > 4e3 ? 2 : 2 + 8e3 / fmin(least, run_afresh(users_loop, 8));
    for (long round = 0; round < rounds; round++)
        for (int turn = 0; turn < count; turn++) {
            int index = round % 2 ? count - 1 - turn : turn;
            int is_slow = first[index] > 1.5e6 && first[index] > 1.6 * least;
            if (first[index] > 0 && prunes && is_slow && (index || round > 1)) {
                if (!round)
                    printf("time %ld %d %.2f\n", size, index, first[index]);
            } else if (first[index] > 0 && !(prunes && least > 2e5 && round > 2))
                printf("time %ld %d %.2f\n", size, index, fabs(run_afresh(entries[index], repeats)));
        }
}

int main(int argc, char **argv)
{
    int count = (argc - 1) / 2;
    Entry entries[count];
    for (int index = 0; index < count; index++) {
        void *library = dlopen(argv[1 + 2 * index], RTLD_NOW);
        if (!library)
            return fputs(dlerror(), stderr), 2;
        entries[index] = ((Entry *)dlsym(library, "ctcc_entries"))[atoi(argv[2 + 2 * index])];
    }
    users_loop = entries[0];
#ifdef __x86_64__
    /* Repeated runs may shrink numbers until they are subnormal, which the user's data would not be. */
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#endif
    long rounds = number(), prunes = number();
    counts_declined = number();
    long sizes = number();
    for (long size = 0; size < sizes; size++) {
        puts("trying 0");
        fflush(stdout);
        read_size();
        if (calls && make_data(entries[1]))
            time_size(size, entries, count, rounds, prunes);
        munmap(memory - MARGIN, length + 2 * MARGIN);
        free(pristine), free(expected);
    }
    return 0;
}
