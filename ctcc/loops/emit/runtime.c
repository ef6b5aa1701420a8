/* Each part goes into the generated code of a unit that needs it. */

/* part: slots */
typedef union { long ctcc_long; double ctcc_double; float ctcc_float; void *ctcc_pointer; } ctcc_slot;

/* part: cpu */
#ifdef __aarch64__
static __inline__ int ctcc_cpu(void) { return 2; }
#else
static __inline__ void ctcc_cpuid(unsigned leaf, unsigned *b, unsigned *c, unsigned *a)
{
    unsigned d;
    __asm__("cpuid" : "=a"(*a), "=b"(*b), "=c"(*c), "=d"(d) : "a"(leaf), "c"(0));
}

/* 1 without AVX2 and FMA, 2 with them, and 3 with the AVX-512 of a CPU that does not lower its clock much for it. */
static __attribute__((noinline)) int ctcc_find_cpu(void)
{
    const unsigned avx_fma_and_xgetbv = 3u << 27 | 1u << 12, avx2 = 1u << 5, avx512 = 3u << 16 | 1u << 31, vbmi2 = 1u << 6;
    unsigned a, b, c, saved;
    ctcc_cpuid(0, &b, &c, &a);
    if (a < 7)
        return 1;
    ctcc_cpuid(1, &b, &c, &a);
    if ((c & avx_fma_and_xgetbv) != avx_fma_and_xgetbv)
        return 1;
    __asm__ __volatile__("xgetbv" : "=a"(saved), "=d"(a) : "c"(0));
    ctcc_cpuid(7, &b, &c, &a);
    if ((saved & 6) != 6 || !(b & avx2))
        return 1;
    return (saved & 0xe0) == 0xe0 && (b & avx512) == avx512 && (c & vbmi2) ? 3 : 2;
}

static __inline__ int ctcc_cpu(void)
{
    static int ctcc_known;
    int level = __atomic_load_n(&ctcc_known, __ATOMIC_RELAXED);
    if (__builtin_expect(!level, 0))
        __atomic_store_n(&ctcc_known, level = ctcc_find_cpu(), __ATOMIC_RELAXED);
    return level;
}
#endif

/* part: cache */
/* One for each program or library, so that a test can give it another value. */
__attribute__((weak, visibility("hidden"))) long ctcc_nest_second_level;

static __inline__ long ctcc_second_level(void)
{
    long bytes = __atomic_load_n(&ctcc_nest_second_level, __ATOMIC_RELAXED);
    if (__builtin_expect(!bytes, 0)) {
#ifdef __aarch64__
        unsigned c = 512 << 16; /* Only the kernel may ask. */
#else
        unsigned a, b, c;
        ctcc_cpuid(0x80000006, &b, &c, &a);
#endif
        bytes = c >> 16 < 256 ? 256L << 10 : (long)(c >> 16) << 10;
        __atomic_store_n(&ctcc_nest_second_level, bytes, __ATOMIC_RELAXED);
    }
    return bytes;
}

/* part: buffer */
/* Buffers come from the kernel, since a thread's stack may be small and malloc the user's own. Only the pages
   that a call uses take memory. Those that are not in use wait here. */
static void *ctcc_spare[64];

/* mmap of private, anonymous memory to read and write; or with an address, munmap. */
static __inline__ long ctcc_map(void *address)
{
#ifdef __aarch64__
    register long call __asm__("x8") = address ? 215 : 222, result __asm__("x0") = (long)address;
    register long size __asm__("x1") = BUFFER_BYTES, access __asm__("x2") = 3, kind __asm__("x3") = 0x22;
    register long file __asm__("x4") = -1, offset __asm__("x5") = 0;
    __asm__ __volatile__("svc 0" : "+r"(result) : "r"(call), "r"(size), "r"(access), "r"(kind), "r"(file), "r"(offset)
                         : "memory");
#else
    long result = address ? 11 : 9;
    register long kind __asm__("r10") = 0x22, file __asm__("r8") = -1, offset __asm__("r9") = 0;
    __asm__ __volatile__("syscall" : "+a"(result) : "D"(address), "S"(BUFFER_BYTES), "d"(3L), "r"(kind), "r"(file), "r"(offset)
                         : "rcx", "r11", "memory");
#endif
    return result;
}

static __attribute__((noinline)) void *ctcc_borrow(void)
{
    long index, mapped;
    void *buffer;
    for (index = 0; index < 64; index++)
        if (__atomic_load_n(&ctcc_spare[index], __ATOMIC_RELAXED)
            && (buffer = __atomic_exchange_n(&ctcc_spare[index], (void *)0, __ATOMIC_ACQUIRE)))
            return buffer;
    return (mapped = ctcc_map((void *)0)) < 0 ? (void *)0 : (void *)mapped;
}

static __attribute__((noinline)) void ctcc_give_back(void *buffer)
{
    long index;
    for (index = 0; index < 64 && buffer; index++)
        buffer = __atomic_exchange_n(&ctcc_spare[index], buffer, __ATOMIC_ACQ_REL);
    if (buffer)
        ctcc_map(buffer);
}

/* part: limits */
static __inline__ long ctcc_min(long x, long y) { return x < y ? x : y; }
static __inline__ long ctcc_max(long x, long y) { return x > y ? x : y; }

/* part: rows */
/* The bytes from `low` to `high` of each row whose pointer is in a table; all lie from `start` to `end`. */
typedef struct { unsigned long table; long step, count, low, high; unsigned long start, end; } ctcc_rows;

static __inline__ unsigned long ctcc_row(const ctcc_rows *rows, long index)
{
    return rows->table ? *(const unsigned long *)(rows->table + index * rows->step) : 0;
}

static __attribute__((noinline)) void ctcc_survey(ctcc_rows *rows)
{
    unsigned long least = -1UL, greatest = 0;
    long index;
    for (index = 0; index < rows->count; index++) {
        unsigned long row = ctcc_row(rows, index);
        least = row < least ? row : least;
        greatest = row > greatest ? row : greatest;
    }
    rows->start = least + rows->low;
    rows->end = greatest + rows->high;
    if (ctcc_row(rows, 0) > ctcc_row(rows, rows->count - 1)) {
        rows->table += (rows->count - 1) * rows->step;
        rows->step = -rows->step;
    }
}

static __inline__ long ctcc_end_of_run(const ctcc_rows *rows, long index)
{
    while (++index < rows->count && ctcc_row(rows, index) + rows->low >= ctcc_row(rows, index - 1) + rows->high)
        continue;
    return index;
}

/* Merges each pair of runs of rising rows. It gives up where the rows are in too much disorder. */
static __attribute__((noinline)) int ctcc_rows_apart(const ctcc_rows *one, const ctcc_rows *other)
{
    long budget = 16 * (one->count + other->count) + 1024, first, last, from, to, i, j;
    if (one->end <= other->start || other->end <= one->start)
        return 1;
    if (one != other && one->table == other->table && one->low < other->high && other->low < one->high)
        return 0;
    for (first = 0; first < one->count; first = last) {
        last = ctcc_end_of_run(one, first);
        for (from = one == other ? last : 0; from < other->count; from = to) {
            to = ctcc_end_of_run(other, from);
            if ((budget -= last - first + to - from) < 0)
                return 0;
            for (i = first, j = from; i < last && j < to;)
                if (ctcc_row(one, i) + one->high <= ctcc_row(other, j) + other->low)
                    i++;
                else if (ctcc_row(other, j) + other->high <= ctcc_row(one, i) + one->low)
                    j++;
                else
                    return 0;
        }
    }
    return 1;
}
