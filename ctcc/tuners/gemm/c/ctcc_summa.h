/* C = alpha A B + beta C over MPI ranks, by SUMMA. A header alone, so that it works with any MPI.
 *
 * Ranks form a grid, and each holds one column-major block of each matrix. A row or column of the grid gets
 * a share in proportion to the speed of its ranks. Every call is collective. */
#ifndef CTCC_SUMMA_H
#define CTCC_SUMMA_H

#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "ctcc_gemm.h"

typedef struct {
  int first, count;
} ctcc_range;

/* This rank holds A(rows, a_columns), B(b_rows, columns) and C(rows, columns). The rest is private. */
typedef struct {
  ctcc_range rows, columns, a_columns, b_rows;
  MPI_Comm across, down;
  int k, panel, grid_rows, grid_columns, row, column;
  double *row_ends, *column_ends; /* where each band of the grid ends, as a fraction */
  char *panels;
} ctcc_summa;

static inline ctcc_range ctcc_summa_band(const double *ends, int band, int size) {
  ctcc_range range;
  range.first = band ? (int)(ends[band - 1] * size + 0.5) : 0;
  range.count = (int)(ends[band] * size + 0.5) - range.first;
  return range;
}

static inline void ctcc_summa_ends(double *shares, int count) {
  for (int i = 1; i < count; i++) shares[i] += shares[i - 1];
  for (int i = 0; i < count; i++) shares[i] /= shares[count - 1];
}

/* Rank 0's grid, panel and balance hold for all. Returns 0, or -1 on every rank for bad settings or sizes,
 * or too little memory. Get settings from ctcc_dsumma_settings or ctcc_ssumma_settings. */
static inline int ctcc_summa_create(ctcc_summa *plan, MPI_Comm world, int m, int n, int k,
                                    ctcc_summa_settings own) {
  int rank, ranks;
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &ranks);
  double agreed[] = {(double)own.grid_rows, (double)own.panel, own.balance};
  MPI_Bcast(agreed, 3, MPI_DOUBLE, 0, world);
  const int rows = (int)agreed[0];
  double share = pow(own.speed, agreed[2]), *ends = (double *)calloc(ranks + 1, sizeof(double));
  int fine = ends && m >= 0 && n >= 0 && k >= 0 && rows > 0 && ranks % rows == 0 && agreed[1] > 0 &&
             share > 0 && isfinite(share);
  MPI_Allreduce(MPI_IN_PLACE, &fine, 1, MPI_INT, MPI_LAND, world);
  if (!fine) return free(ends), -1;

  plan->k = k, plan->panel = agreed[1] < k ? (int)agreed[1] : k;
  plan->grid_rows = rows, plan->grid_columns = ranks / rows;
  plan->row = rank / plan->grid_columns, plan->column = rank % plan->grid_columns;
  plan->row_ends = ends, plan->column_ends = ends + rows;
  plan->row_ends[plan->row] = plan->column_ends[plan->column] = share;
  /* Summed in one place, so that no two ranks round a boundary differently. */
  MPI_Reduce(rank ? (void *)ends : MPI_IN_PLACE, ends, ranks + 1, MPI_DOUBLE, MPI_SUM, 0, world);
  MPI_Bcast(ends, ranks + 1, MPI_DOUBLE, 0, world);
  ctcc_summa_ends(plan->row_ends, rows);
  ctcc_summa_ends(plan->column_ends, plan->grid_columns);
  plan->rows = ctcc_summa_band(plan->row_ends, plan->row, m);
  plan->b_rows = ctcc_summa_band(plan->row_ends, plan->row, k);
  plan->columns = ctcc_summa_band(plan->column_ends, plan->column, n);
  plan->a_columns = ctcc_summa_band(plan->column_ends, plan->column, k);

  const size_t elements = ((size_t)plan->rows.count + plan->columns.count) * plan->panel;
  plan->panels =
      elements < 1u << 31 ? (char *)malloc(elements * sizeof(double) + 1) : NULL; /* MPI counts are ints */
  fine = plan->panels != NULL;
  MPI_Allreduce(MPI_IN_PLACE, &fine, 1, MPI_INT, MPI_LAND, world);
  if (!fine) return free(plan->panels), free(ends), -1;
  MPI_Comm_split(world, plan->row, plan->column, &plan->across);
  MPI_Comm_split(world, plan->column, plan->row, &plan->down);
  return 0;
}

static inline void ctcc_summa_free(ctcc_summa *plan) {
  MPI_Comm_free(&plan->across);
  MPI_Comm_free(&plan->down);
  free(plan->row_ends);
  free(plan->panels);
}

/* Gives everyone in `line` the owner's m by n block. Returns where it is, and sets `ld` to suit. */
static inline const void *ctcc_summa_share(const char *block, int *ld, int m, int n, size_t bytes, char *room,
                                           int owner, MPI_Comm line) {
  int rank, ranks;
  MPI_Comm_rank(line, &rank);
  MPI_Comm_size(line, &ranks);
  if (ranks == 1) return block;
  for (size_t j = 0; rank == owner && m && j < (size_t)n; j++)
    memcpy(room + j * m * bytes, block + j * *ld * bytes, m * bytes);
  MPI_Bcast(room, m * n, bytes == sizeof(float) ? MPI_FLOAT : MPI_DOUBLE, owner, line);
  *ld = m;
  return room;
}

static inline void ctcc_summa_multiply(const ctcc_summa *plan, size_t bytes, double alpha, const void *a,
                                       int lda, const void *b, int ldb, double beta, void *c, int ldc) {
  const int m = plan->rows.count, n = plan->columns.count;
  int step = 0, a_owner = 0, b_owner = 0;
  do {
    int width = 0, a_ld = lda, b_ld = ldb;
    const void *a_panel = a, *b_panel = b;
    if (plan->k) {
      ctcc_range in_a, in_b;
      while (in_a = ctcc_summa_band(plan->column_ends, a_owner, plan->k), in_a.first + in_a.count <= step)
        a_owner++;
      while (in_b = ctcc_summa_band(plan->row_ends, b_owner, plan->k), in_b.first + in_b.count <= step)
        b_owner++;
      width = plan->panel;
      if (width > in_a.first + in_a.count - step) width = in_a.first + in_a.count - step;
      if (width > in_b.first + in_b.count - step) width = in_b.first + in_b.count - step;
      const size_t a_at = a_owner == plan->column ? (size_t)(step - in_a.first) * lda : 0;
      const size_t b_at = b_owner == plan->row ? step - in_b.first : 0;
      char *b_room = plan->panels + (size_t)m * plan->panel * bytes;
      a_panel = ctcc_summa_share((const char *)a + a_at * bytes, &a_ld, m, width, bytes, plan->panels,
                                 a_owner, plan->across);
      b_panel = ctcc_summa_share((const char *)b + b_at * bytes, &b_ld, width, n, bytes, b_room, b_owner,
                                 plan->down);
    }
    if (!width) a_ld = m, b_ld = 1;
    if (m && n && bytes == sizeof(float))
      cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, width, (float)alpha,
                  (const float *)a_panel, a_ld, (const float *)b_panel, b_ld, step ? 1 : (float)beta,
                  (float *)c, ldc);
    else if (m && n)
      cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, width, alpha, (const double *)a_panel,
                  a_ld, (const double *)b_panel, b_ld, step ? 1 : beta, (double *)c, ldc);
    step += width;
  } while (step < plan->k);
}

static inline void ctcc_dsumma(const ctcc_summa *plan, double alpha, const double *a, int lda,
                               const double *b, int ldb, double beta, double *c, int ldc) {
  ctcc_summa_multiply(plan, sizeof(double), alpha, a, lda, b, ldb, beta, c, ldc);
}

static inline void ctcc_ssumma(const ctcc_summa *plan, float alpha, const float *a, int lda, const float *b,
                               int ldb, float beta, float *c, int ldc) {
  ctcc_summa_multiply(plan, sizeof(float), alpha, a, lda, b, ldb, beta, c, ldc);
}

#endif
