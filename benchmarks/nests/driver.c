// Makes the calls that standard input lists (calls.py writes them), and prints a line for each:
// a digest of memory and results, errno, the floating-point exceptions, and how often generated code ran.
#define _GNU_SOURCE
#include "nests.h"
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { REGION_BYTES = 1 << 21, GUARD_BYTES = 1 << 20, SECONDS_A_CALL = 20 };
enum fill { ANY_SIGN, POSITIVE, FEW_NEGATIVE, FEW_HUGE, FEW_SPECIAL };
enum rows { NO_TABLE, IN_ORDER, SHUFFLED, REPEATED };

// Elements with the fields that `layout` names, between pages that cannot be touched.
static struct region {
    char *memory, layout[8];
    long first_byte, count, element_bytes, fill;
} regions[MOST_ARRAYS];
static char *tables[MOST_ARRAYS];
static uint64_t state, digest;
static long int_bits, long_bits, runs;
static sigjmp_buf escape;

// counting.py links each of ctcc's entry points to one of these, which calls the real one.
#define COUNTED(n)                                  \
    int real_##n(void *) __attribute__((weak));     \
    int counted_##n(void *arguments)                \
    {                                               \
        int ran = real_##n(arguments);              \
        runs += ran != 0;                           \
        return ran;                                 \
    }
#define FOUR(n) COUNTED(n##0) COUNTED(n##1) COUNTED(n##2) COUNTED(n##3)
#define EIGHT(n) FOUR(n) COUNTED(n##4) COUNTED(n##5) COUNTED(n##6) COUNTED(n##7)
EIGHT(0) EIGHT(1) EIGHT(2) EIGHT(3)

void copy_bytes(void *to, const void *from, size_t bytes)
{
    if (bytes)
        memcpy(to, from, bytes);
}

static long number(void)
{
    long value;
    if (scanf("%ld", &value) != 1)
        exit(!feof(stdin));
    return value;
}

static uint64_t draw(void)
{
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

static char *between_guards(void)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char *memory = mmap(NULL, REGION_BYTES + 2 * GUARD_BYTES, PROT_NONE, flags, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory + GUARD_BYTES, REGION_BYTES, PROT_READ | PROT_WRITE)) {
        perror("mmap");
        exit(1);
    }
    return memory + GUARD_BYTES;
}

static double some_real(long fill)
{
    static const double special[] = {NAN, INFINITY, -INFINITY, -0.0, -0.0, 1e-40, 1e-310, 3e38};
    uint64_t bits = draw();
    double value = (double)(int64_t)(bits >> 11) * 0x1p-52;
    int is_one_of_few = (bits & 127) == 1;
    if (fill == POSITIVE || fill == FEW_NEGATIVE)
        return fill == FEW_NEGATIVE && is_one_of_few ? -value : value;
    if (is_one_of_few && fill != ANY_SIGN)
        return fill == FEW_HUGE ? value * 1e30 : special[bits >> 7 & 7];
    if ((bits & 7) == 0) // Zeros and ties
        return bits & 8 ? 0 : (double)(bits >> 4 & 3) / 2;
    return bits & 1024 ? -value : value;
}

static int64_t some_integer(char code)
{
    uint64_t bits = draw(), kind = bits >> 61;
    if (kind < 3)
        return kind ? (int64_t)(bits & 15) - 5 : 0;
    if (code != 'i' && code != 'l')
        return (int64_t)draw();
    int64_t value = (int64_t)(bits & ((UINT64_C(1) << (code == 'i' ? int_bits : long_bits)) - 1));
    return kind & 1 ? -value : value;
}

static void add_bits(uint64_t bits)
{
    digest = (digest ^ digest >> 29 ^ bits) * 0x9e3779b97f4a7c15u + 1;
}

// C leaves the sign and payload of a NaN open.
static void add_real(double value)
{
    uint64_t bits = 1;
    if (!isnan(value))
        memcpy(&bits, &value, sizeof bits);
    add_bits(bits);
}

#define EACH(type, action)                                                     \
    offset = (offset + sizeof(type) - 1) / sizeof(type) * sizeof(type);        \
    for (long index = 0; index < region->count; index++) {                     \
        type *field = (type *)(first + index * region->element_bytes + offset); \
        action;                                                                \
    }                                                                          \
    offset += sizeof(type);                                                    \
    break
#define REALS(type) EACH(type, fills ? (void)(*field = (type)some_real(region->fill)) : add_real(*field))
#define INTEGERS(type) EACH(type, fills ? (void)(*field = (type)some_integer(*code)) : add_bits(*field))

static void fill_or_digest(const struct region *region, int fills)
{
    char *first = region->memory + region->first_byte;
    size_t offset = 0;
    for (const char *code = region->layout; *code; code++)
        switch (*code | 32) {
        case 'f': REALS(float);
        case 'd': REALS(double);
        case 'b': INTEGERS(uint8_t);
        case 'h': INTEGERS(uint16_t);
        case 'i': INTEGERS(uint32_t);
        case 'l': INTEGERS(uint64_t);
        }
}

static void read_region(struct region *region)
{
    if (!region->memory)
        region->memory = between_guards();
    if (scanf("%7s", region->layout) != 1)
        exit(1);
    region->element_bytes = number();
    region->first_byte = number();
    region->count = number();
    region->fill = number();
    fill_or_digest(region, 1);
}

static void read_array(struct array *array, char **table)
{
    const struct region *region = &regions[number()];
    char *start = region->memory + number();
    array->start = start;
    for (int axis = 0; axis < 3; axis++)
        array->length[axis] = number();
    long order = number(), count = array->length[0];
    if (order == NO_TABLE)
        return;
    if (!*table)
        *table = between_guards();
    void **rows = draw() & 1 ? (void **)*table : (void **)(*table + REGION_BYTES) - count;
    for (long row = 0; row < count; row++) {
        long other = order == SHUFFLED ? (long)(draw() % (row + 1)) : row;
        rows[row] = rows[other];
        rows[other] = start + row * array->length[1] * region->element_bytes;
    }
    if (order == REPEATED && count > 1) {
        long row = 1 + draw() % (count - 1);
        rows[row] = rows[draw() & 1 ? row - 1 : (long)(draw() % row)];
    }
    array->start = rows;
}

static void on_signal(int which)
{
    siglongjmp(escape, which);
}

/* What generated code takes for the size of the cache. Small ones make it tile and pack at these sizes. */
long ctcc_nest_second_level;

static void make_call(void)
{
    static const long caches[] = {1, 2048, 16384, 131072, 0};
    static struct call call;
    static struct results results;
    void (*nest)(const struct call *) = nests[number()];
    state = (uint64_t)number() * 0x9e3779b97f4a7c15u | 1;
    int_bits = number();
    long_bits = number();
    call.alpha = number();
    ctcc_nest_second_level = caches[call.alpha % 5];
    call.alpha_f = (float)(call.alpha_d = call.alpha / 71.0);
    for (int index = 0; index < MOST_SIZES; index++)
        call.size[index] = number();
    long region_count = number();
    for (long index = 0; index < region_count; index++)
        read_region(&regions[index]);
    for (long index = 0, count = number(); index < count; index++)
        read_array(&call.array[index], &tables[index]);
    call.results = memset(&results, 0, sizeof results);

    alarm(SECONDS_A_CALL);
    errno = runs = digest = 0;
    feclearexcept(FE_ALL_EXCEPT);
    nest(&call);
    int error = errno, raised = fetestexcept(FE_ALL_EXCEPT);
    for (long index = 0; index < region_count; index++)
        fill_or_digest(&regions[index], 0);
    for (int index = 0; index < MOST_RESULTS; index++) {
        add_real(results.real[index]);
        add_bits(results.whole[index]);
    }
    printf("%016llx %d -%s%s%s%s%s %ld\n", (unsigned long long)digest, error, raised & FE_INVALID ? "i" : "",
           raised & FE_DIVBYZERO ? "d" : "", raised & FE_OVERFLOW ? "o" : "", raised & FE_UNDERFLOW ? "u" : "",
           raised & FE_INEXACT ? "x" : "", runs);
}

int main(void)
{
    const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGALRM};
    for (size_t index = 0; index < sizeof signals / sizeof *signals; index++)
        signal(signals[index], on_signal);
    for (;;)
        switch (sigsetjmp(escape, 1)) {
        case 0: make_call(); break;
        case SIGALRM: puts("endless 0 - 0"); break;
        case SIGFPE: puts("SIGFPE 0 - 0"); break;
        case SIGILL: puts("SIGILL 0 - 0"); break;
        default: puts("SIGSEGV 0 - 0");
        }
}
