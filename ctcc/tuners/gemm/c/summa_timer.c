/* Times SUMMA on square matrices, and checks every rank's block. */
#define _GNU_SOURCE
#include "timing.h"

#include <sched.h>
#include <unistd.h>

#include "ctcc_summa.h"

int main(int count, char **words) {
  int provided, rank, ranks, neighbours;
  MPI_Init_thread(&count, &words, MPI_THREAD_FUNNELED, &provided);
  arguments = words + 1;
  MPI_Comm node;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &neighbours);
  cpu_set_t bound;
  const extent own = sched_getaffinity(0, sizeof bound, &bound) ? CPU_SETSIZE : CPU_COUNT(&bound);
  ctcc_gemm_set_threads(most(1, least(own, sysconf(_SC_NPROCESSORS_ONLN) / neighbours)));
  if (ranks != number("ranks", ranks)) fail("the launcher and mpicc belong to different MPI libraries");

  const int size = number("n", 1);
  ctcc_summa_settings settings = NAME(summa_settings)(ranks, size, size, size);
  settings.grid_rows = number("grid_rows", settings.grid_rows),
  settings.panel = number("panel", settings.panel);
  settings.balance = number("balance", 100 * settings.balance) / 100.0;
  ctcc_summa plan;
  if (ctcc_summa_create(&plan, MPI_COMM_WORLD, size, size, size, settings))
    fail("SUMMA refused its settings");
  const int m = plan.rows.count, n = plan.columns.count, ld = most(1, m);
  real *a = block_of(A, plan.rows.first, m, plan.a_columns.first, plan.a_columns.count);
  real *b = block_of(B, plan.b_rows.first, plan.b_rows.count, plan.columns.first, n),
       *c = block_of(0, 0, m, 0, n);

  /* Starting MPI takes far longer than TIMED_SECONDS, so a run may as well time more. */
  double fastest = INFINITY, total = 0;
  for (int sample = 0; sample < 2 || total < 10 * TIMED_SECONDS; sample++) {
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = -now();
    NAME(summa)(&plan, 1, a, ld, b, most(1, plan.b_rows.count), 0, c, ld);
    seconds += now();
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    fastest = fmin(fastest, seconds), total += seconds;
  }
  double error = product_error(c, plan.rows.first, m, plan.columns.first, n, size);
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (!rank) report(fastest, error, (size + 2) * EPSILON);
  ctcc_summa_free(&plan);
  MPI_Finalize();
}
