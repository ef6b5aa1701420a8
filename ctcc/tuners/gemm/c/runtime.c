/* What both precisions share: packing memory, the limit on threads, and reports of misuse. */
#include "internal.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#define HUGE_PAGE ((size_t)2 << 20)

static pthread_key_t workspace_key; /* frees a thread's memory when the thread ends */
static _Thread_local struct {
  void *at;
  size_t bytes;
} workspace;
static _Atomic int thread_limit;
static int forked;

static void release(void *memory) {
  free(memory);
  workspace.at = NULL, workspace.bytes = 0;
}

/* libgomp's threads do not survive a fork, and it would wait for them for ever. */
static void after_fork(void) { forked = 1; }

/* Before the constructors of a program that links the objects themselves. */
__attribute__((constructor(101))) static void start(void) {
#if defined(ISA_avx512) || defined(ISA_avx2)
  __builtin_cpu_init();
#ifdef ISA_avx512
  const int supported = __builtin_cpu_supports("avx512vl");
#else
  const int supported = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
  if (!supported) {
    fputs("ctcc_gemm was built for vector instructions that this CPU lacks. Run `ctcc gemm emit` here.\n",
          stderr);
    exit(1);
  }
#endif
  pthread_key_create(&workspace_key, release);
  pthread_atfork(NULL, NULL, after_fork);
}

void *ctcc_allocate(size_t bytes) {
  bytes = (bytes / HUGE_PAGE + 1) * HUGE_PAGE;
  void *memory = aligned_alloc(HUGE_PAGE, bytes);
  if (memory) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

void *ctcc_workspace(size_t bytes) {
  if (workspace.at && workspace.bytes >= bytes) return workspace.at;
  release(workspace.at);
  bytes |= HUGE_PAGE - 1; /* all of its last page */
  if ((workspace.at = ctcc_allocate(bytes))) workspace.bytes = bytes;
  pthread_setspecific(workspace_key, workspace.at);
  return workspace.at;
}

void ctcc_gemm_set_threads(int threads) { thread_limit = threads; }

int ctcc_usable_threads(void) {
#ifdef _OPENMP
  const int limit = thread_limit;
  if (!forked && !omp_in_parallel()) return limit > 0 ? limit : omp_get_max_threads();
#endif
  return 1;
}

__attribute__((weak)) void cblas_xerbla(int position, const char *routine, const char *format, ...) {
  (void)format;
  fprintf(stderr, "Parameter %d to routine %s was incorrect\n", position, routine);
}
