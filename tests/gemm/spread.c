/* SUMMA on every grid, with ranks of speed 1, 2, 3, ... Prints how many elements of C are wrong, and each
 * rank's block at 120 by 120. */
#include <stdio.h>

#include "ctcc_summa.h"

static double a_at(int i, int j) { return (i * 7 + j * 3) % 11 - 5; }
static double b_at(int i, int j) { return (i * 5 + j) % 7 - 3; }

static int count_wrong(ctcc_summa *plan, int k) {
  static double a[200 * 200], b[200 * 200], c[200 * 200];
  static float x[200 * 200], y[200 * 200], z[200 * 200];
  for (int i = 0; i < 200; i++)
    for (int j = 0; j < 200; j++) {
      x[i + 200 * j] = a[i + 200 * j] = a_at(plan->rows.first + i, plan->a_columns.first + j);
      y[i + 200 * j] = b[i + 200 * j] = b_at(plan->b_rows.first + i, plan->columns.first + j);
      z[i + 200 * j] = c[i + 200 * j] = 1;
    }
  ctcc_dsumma(plan, 2, a, 200, b, 200, 3, c, 200);
  ctcc_ssumma(plan, 2, x, 200, y, 200, 3, z, 200);
  int wrong = 0;
  for (int i = 0; i < plan->rows.count; i++)
    for (int j = 0; j < plan->columns.count; j++) {
      double exact = 3;
      for (int p = 0; p < k; p++)
        exact += 2 * a_at(plan->rows.first + i, p) * b_at(p, plan->columns.first + j);
      wrong += c[i + 200 * j] != exact || z[i + 200 * j] != exact;
    }
  return wrong;
}

int main(void) {
  int rank, ranks, sizes[][3] = {{120, 120, 120}, {37, 61, 45}, {1, 2, 3}, {5, 5, 0}};
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int rows = 1; rows <= ranks; rows++)
    for (int size = 0; size < 4; size++) {
      const int m = sizes[size][0], n = sizes[size][1], k = sizes[size][2];
      ctcc_summa_settings settings = ctcc_dsumma_settings(ranks, m, n, k);
      settings.grid_rows = rows, settings.panel = 32, settings.speed = rank + 1;
      ctcc_summa plan;
      if (ctcc_summa_create(&plan, MPI_COMM_WORLD, m, n, k, settings)) {
        if (!rank && !size) printf("grid %d refused\n", rows);
        continue;
      }
      int own[] = {count_wrong(&plan, k), plan.rows.count, plan.columns.count}, all[16][3];
      MPI_Gather(own, 3, MPI_INT, all, 3, MPI_INT, 0, MPI_COMM_WORLD);
      ctcc_summa_free(&plan);
      if (rank) continue;
      int wrong = 0, held = 0;
      for (int i = 0; i < ranks; i++) wrong += all[i][0], held += all[i][1] * all[i][2];
      if (wrong || held != m * n) printf("%d wrong, %d of %d held\n", wrong, held, m * n);
      if (size) continue;
      printf("grid %d", rows);
      for (int i = 0; i < ranks; i++) printf(" %dx%d", all[i][1], all[i][2]);
      puts("");
    }
  MPI_Finalize();
}
