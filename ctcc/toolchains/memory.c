/* Sets up a program's memory from inside it. It is linked into executables, never into libraries.
   Define any of HUGE_PAGES and KEEP_FREED, and at most one of MIMALLOC and JEMALLOC. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef __GLIBC__
#error "This needs the GNU C library."
#endif

#define MIB (1 << 20)

#ifdef HUGE_PAGES
/* Wherever it starts, a block of this size holds a whole huge page. */
#define LARGE (4 * MIB)

static void advise(uintptr_t start, uintptr_t end) {
  int saved = errno;
  start &= -(uintptr_t)getpagesize();
  madvise((void *)start, end - start, MADV_HUGEPAGE);
  errno = saved;
}

static void advise_static_arrays(void) {
  extern char __bss_start[], _end[];
  if ((uintptr_t)_end - (uintptr_t)__bss_start >= LARGE) advise((uintptr_t)__bss_start, (uintptr_t)_end);
}
#endif

#if defined MIMALLOC
#include <mimalloc.h>

static void set_up_heap(void) {
#ifdef HUGE_PAGES
  mi_option_set_default(mi_option_large_os_pages, 1);
#endif
}

#elif defined JEMALLOC
/* jemalloc reads this as it starts. */
const char *malloc_conf = ""
#ifdef HUGE_PAGES
    "thp:always,metadata_thp:auto"
#endif
#if defined HUGE_PAGES && defined KEEP_FREED
    ","
#endif
#ifdef KEEP_FREED
    "dirty_decay_ms:-1,oversize_threshold:0"
#endif
    ;

static void set_up_heap(void) {}

#else
static void set_up_heap(void) {
  const char *tunables = getenv("GLIBC_TUNABLES");
  if ((tunables && strstr(tunables, "glibc.malloc.")) || getenv("MALLOC_MMAP_THRESHOLD_") ||
      getenv("MALLOC_TRIM_THRESHOLD_") || getenv("MALLOC_TOP_PAD_"))
    return;
  /* Setting any of these stops glibc from raising its thresholds, so they start where that would end. */
  mallopt(M_MMAP_THRESHOLD, 32 * MIB);
#ifdef KEEP_FREED
  mallopt(M_TRIM_THRESHOLD, 1024 * MIB);
#else
  mallopt(M_TRIM_THRESHOLD, 64 * MIB);
#endif
  /* A huge page can only be had where the heap has already grown. */
  mallopt(M_TOP_PAD, 16 * MIB);
}
#endif

/* glibc asks for huge pages only if the environment says so, and has no hook where the heap grows. The other
   allocators align their smallest blocks to 8 bytes, and programs count on glibc's 16. So these stand in front
   of whichever allocator comes next, a preloaded one included. */
#if defined HUGE_PAGES || defined MIMALLOC || defined JEMALLOC

static struct {
  void *(*malloc)(size_t), *(*calloc)(size_t, size_t), *(*realloc)(void *, size_t);
  void *(*memalign)(size_t, size_t), *(*aligned_alloc)(size_t, size_t);
  int (*posix_memalign)(void **, size_t, size_t);
} next;
static uintptr_t heap_start, heap_end;

/* The first allocation comes before any second thread. Before glibc 2.34 dlsym makes one, which may fail. */
__attribute__((cold, noinline)) static int find_next(void) {
  static volatile int searching;
  if (searching) return 0;
  searching = 1;
  heap_start = heap_end = (uintptr_t)sbrk(0);
  next.calloc = dlsym(RTLD_NEXT, "calloc");
  next.realloc = dlsym(RTLD_NEXT, "realloc");
  next.memalign = dlsym(RTLD_NEXT, "memalign");
  next.aligned_alloc = dlsym(RTLD_NEXT, "aligned_alloc");
  next.posix_memalign = dlsym(RTLD_NEXT, "posix_memalign");
  next.malloc = dlsym(RTLD_NEXT, "malloc");
  return 1;
}

#if defined MIMALLOC || defined JEMALLOC
#define SMALLEST 16
#define advised(block, size) (block)
#else
#define SMALLEST 0
extern void *__curbrk, *__libc_malloc(size_t);

__attribute__((cold, noinline)) static void advise_new_memory(void *block, size_t size) {
  uintptr_t start = (uintptr_t)block, end = (uintptr_t)__atomic_load_n(&__curbrk, __ATOMIC_RELAXED);
  __atomic_store_n(&heap_end, end, __ATOMIC_RELAXED);
  if (!block || next.malloc != __libc_malloc) return;
  if (size >= LARGE && (start < heap_start || start >= end))
    /* All of its mapping: realloc cannot move one that advice has split. */
    advise(start, start + malloc_usable_size(block));
  else if (end > heap_start)
    advise(heap_start, end);
}

static inline void *advised(void *block, size_t size) {
  uintptr_t end = (uintptr_t)__atomic_load_n(&__curbrk, __ATOMIC_RELAXED);
  if (size >= LARGE || end != __atomic_load_n(&heap_end, __ATOMIC_RELAXED)) advise_new_memory(block, size);
  return block;
}
#endif

#define READY (next.malloc || find_next())

void *malloc(size_t size) { return READY ? advised(next.malloc(size < SMALLEST ? SMALLEST : size), size) : NULL; }

void *calloc(size_t count, size_t size) {
  if (!count || !size || (count < SMALLEST && size < SMALLEST && count * size < SMALLEST))
    count = 1, size = SMALLEST;
  return READY ? advised(next.calloc(count, size), count * size) : NULL;
}

void *realloc(void *block, size_t size) {
  if (size < SMALLEST && (size || !block)) size = SMALLEST;
  return READY ? advised(next.realloc(block, size), size) : NULL;
}

void *memalign(size_t alignment, size_t size) {
  return READY ? advised(next.memalign(alignment, size), size) : NULL;
}

void *aligned_alloc(size_t alignment, size_t size) {
  return READY ? advised(next.aligned_alloc(alignment, size), size) : NULL;
}

int posix_memalign(void **block, size_t alignment, size_t size) {
  int error = READY ? next.posix_memalign(block, alignment, size) : ENOMEM;
  if (!error) advised(*block, size);
  return error;
}
#endif

/* The earliest priority that a program may use. */
__attribute__((constructor(101))) static void ctcc_set_up_memory(void) {
  set_up_heap();
#ifdef HUGE_PAGES
  advise_static_arrays();
#endif
}
