/* Matrix multiplication, LU and Strassen, tuned by `ctcc gemm install`. All may be called from any thread. */
#ifndef CTCC_GEMM_H
#define CTCC_GEMM_H

#ifdef __cplusplus
extern "C" {
#endif

/* A program that needs the rest of a BLAS includes its cblas.h first. */
#ifndef CBLAS_H
typedef enum CBLAS_ORDER { CblasRowMajor = 101, CblasColMajor = 102 } CBLAS_ORDER;
typedef enum CBLAS_TRANSPOSE {
  CblasNoTrans = 111,
  CblasTrans = 112,
  CblasConjTrans = 113,
  CblasConjNoTrans = 114 /* OpenBLAS's; for real numbers it is CblasNoTrans */
} CBLAS_TRANSPOSE;
typedef CBLAS_ORDER CBLAS_LAYOUT;

/* C = alpha op(A) op(B) + beta C. With beta = 0, C is not read; with alpha = 0, neither are A and B.
 * Each element is within (k + 2) eps (|alpha| |A| |B| + |beta| |C|) of the exact one, barring underflow. */
void cblas_dgemm(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, int m, int n, int k,
                 double alpha, const double *a, int lda, const double *b, int ldb, double beta, double *c,
                 int ldc);
void cblas_sgemm(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, int m, int n, int k,
                 float alpha, const float *a, int lda, const float *b, int ldb, float beta, float *c,
                 int ldc);

/* Told the position of a bad argument, after which the call does nothing. Define your own to replace it. */
void cblas_xerbla(int position, const char *routine, const char *format, ...);
#endif

/* P A = L U in place, column-major, as LAPACK's getrf: row i was swapped with row pivots[i], counted from 1.
 * Returns 0, or i if U(i, i) is the first zero on the diagonal, or minus the position of a bad argument. */
int ctcc_dgetrf(int m, int n, double *a, int lda, int *pivots);
int ctcc_sgetrf(int m, int n, float *a, int lda, int *pivots);

/* C = A B, column-major, by Strassen's method above the installed cut-off. Its error is small beside the
 * largest elements of A and B, not element by element. Returns 0, or minus the position of a bad argument. */
int ctcc_dstrassen(int m, int n, int k, const double *a, int lda, const double *b, int ldb, double *c,
                   int ldc);
int ctcc_sstrassen(int m, int n, int k, const float *a, int lda, const float *b, int ldb, float *c, int ldc);

/* The most threads that any call may use. 0 restores OpenMP's limit, which OMP_NUM_THREADS sets. */
void ctcc_gemm_set_threads(int threads);

/* How ctcc_summa.h spreads a product over ranks. */
typedef struct {
  int grid_rows;  /* divides the number of ranks */
  int panel;      /* columns of A, and rows of B, in each broadcast */
  double balance; /* shares go by speed to this power: 0 is equal shares, 1 proportional ones */
  double speed;   /* of this rank, in any unit that all ranks use */
} ctcc_summa_settings;

/* The installed settings, with this node's installed GFLOPS on the threads that it may use. */
ctcc_summa_settings ctcc_dsumma_settings(int ranks, int m, int n, int k);
ctcc_summa_settings ctcc_ssumma_settings(int ranks, int m, int n, int k);

#ifdef __cplusplus
}
#endif
#endif
