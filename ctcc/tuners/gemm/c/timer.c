/* Times one routine on one shape, and checks its result. Arguments override the table's run-time settings.
 * With library=PATH it times that library's GEMM in just the same way. */
#define _GNU_SOURCE
#include "timing.h"

#include <dirent.h>
#include <dlfcn.h>
#include <sched.h>

#define GEMM_TYPE(integer)                                                                               \
  void (*)(int, int, int, integer, integer, integer, real, const real *, integer, const real *, integer, \
           real, real *, integer)
#define GEMM_ARGUMENTS CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, m, b, ldb, 0, c, m

#define WARMING_SECONDS 0.001

static int m, n, k, ldb, *pivots;
static real *a, *b, *c;
static void *foreign;

static void gemm(void) { CBLAS_GEMM(GEMM_ARGUMENTS); }
static void foreign_gemm(void) { ((GEMM_TYPE(int))foreign)(GEMM_ARGUMENTS); }
static void foreign_gemm64(void) { ((GEMM_TYPE(int64_t))foreign)(GEMM_ARGUMENTS); }
static void strassen(void) { NAME(strassen)(m, n, k, a, m, b, ldb, c, m); }
static void add(void) { NAME(add)(n, n, (struct matrix){a, 1, n}, 1, (struct matrix){b, 1, n}, c, n); }
static void lu(void) { NAME(getrf)(n, n, c, n, pivots); }

static void one_gpu(void) {
#ifdef WITH_GPUS
  if (NAME(on_gpu)(&(struct product){m, n, k, {a, 1, m}, {b, 1, ldb}, c, m, 1, 0}, number("device", 0)))
    return;
#endif
  fail("cuBLAS cannot use the GPU");
}

/* Of P A = L U along one column in every few, relative to |L| |U|. */
static double lu_error(void) {
  double worst = 0, *sums = malloc(2 * n * sizeof(double)), *scales = sums + n;
  for (extent j = n - 1; j >= 0; j -= n / 3 + 1) {
    real *column = a + j * n;
    for (extent i = 0; i < n; i++) {
      const real kept = column[i];
      column[i] = column[pivots[i] - 1], column[pivots[i] - 1] = kept;
      sums[i] = i <= j ? c[i + j * n] : 0, scales[i] = fabs(sums[i]);
    }
    for (extent step = 0; step <= j; step++)
      for (extent i = step + 1; i < n; i++) {
        const double term = (double)c[i + step * n] * c[step + j * n];
        sums[i] += term, scales[i] += fabs(term);
      }
    for (extent i = 0; i < n; i++) {
      const double error = fabs(sums[i] - column[i]) / (scales[i] + DBL_MIN);
      if (!(error <= worst)) worst = isnan(error) ? INFINITY : error;
    }
  }
  return worst;
}

static void override_table(void) {
#define OVERRIDE(field) plan->field = number(#field, plan->field)
  for (struct plan *plan = NAME(table).plans; plan->m; plan++)
    OVERRIDE(packing), OVERRIDE(mc), OVERRIDE(kc), OVERRIDE(nc), OVERRIDE(threads), OVERRIDE(partition),
        OVERRIDE(pieces), OVERRIDE(gpu);
  struct plan *plan = NAME(table).plans;
  if (word("packing")) OVERRIDE(m), OVERRIDE(k); /* the one plan is for this shape */
  for (struct lu_choice *lu = NAME(table).lu; lu->n; lu++) lu->block = number("block", lu->block);
  NAME(table).strassen_cutoff = number("cutoff", NAME(table).strassen_cutoff);
  ctcc_gemm_set_threads(INT32_MAX); /* the plans decide, whatever OMP_NUM_THREADS says */
}

static void (*load_foreign(void))(void) {
  void *library = dlopen(word("library"), RTLD_NOW);
  if (!library || !(foreign = dlsym(library, word("symbol")))) fail(dlerror());
  for (const char *const *name = (const char *const[]){"config", "corename", NULL}; *name; name++) {
    char *(*describe)(void) = word(*name) ? (char *(*)(void))dlsym(library, word(*name)) : NULL;
    if (describe) fprintf(stderr, "%s %s\n", *name, describe());
  }
  return number("integer_bytes", 4) == 8 ? foreign_gemm64 : foreign_gemm;
}

/* New threads may share a core for longer than this program lives. Move each to its own, and let go. */
static void spread_threads(void) {
  cpu_set_t allowed, one;
  DIR *tasks = sched_getaffinity(0, sizeof allowed, &allowed) ? NULL : opendir("/proc/self/task");
  int cpu = most(0, sched_getcpu());
  for (struct dirent *task; tasks && (task = readdir(tasks));) {
    const int id = atoi(task->d_name);
    if (!id) continue;
    while (!CPU_ISSET(cpu % CPU_SETSIZE, &allowed)) cpu++;
    CPU_ZERO(&one);
    CPU_SET(cpu % CPU_SETSIZE, &one);
    cpu++;
    sched_setaffinity(id, sizeof one, &one);
    sched_setaffinity(id, sizeof allowed, &allowed);
  }
}

static double seconds_for(void (*routine)(void), long calls) {
  if (routine == lu) memcpy(c, a, (size_t)n * n * sizeof(real));
  const double started = now();
  for (long call = 0; call < calls; call++) routine();
  return now() - started;
}

int main(int count, char **words) {
  static const struct {
    const char *name;
    void (*routine)(void);
  } routines[] = {{"lu", lu}, {"strassen", strassen}, {"add", add}, {"gpu", one_gpu}};
  arguments = words + (count > 0);
  void (*routine)(void) = word("library") ? load_foreign() : gemm;
  for (size_t index = 0; index < sizeof routines / sizeof *routines; index++)
    if (word("routine") && !strcmp(word("routine"), routines[index].name)) routine = routines[index].routine;
  override_table();
  m = number("m", 1), n = number("n", 1), ldb = k = number("k", 1);
  a = block_of(A, 0, m, 0, k), b = block_of(B, 0, k, 0, n), c = block_of(0, 0, m, 0, n);
  pivots = malloc(n * sizeof(int));

  /* Threads start and buffers are touched before the clock does. Part of a long product is enough for that.
   */
  if (!word("gpu") && (double)m * n * k > 1e9) k = least(k, 512);
  long calls = 1;
  seconds_for(routine, calls);
  spread_threads();
  for (double end = now() + WARMING_SECONDS; (double)m * n * k < 3e7 && now() < end;)
    if (seconds_for(routine, calls) < 2e-5 && routine != lu) calls *= 2;
  k = ldb;

  double fastest = INFINITY;
  const double end = now() + TIMED_SECONDS;
  do fastest = fmin(fastest, seconds_for(routine, calls) / calls);
  while (now() < end);
  const double error = routine == lu ? lu_error() : routine == add ? 0 : product_error(c, 0, m, 0, n, k);
  report(fastest, error, (k + 2) * EPSILON * (routine == strassen ? 20 : 1));
}
