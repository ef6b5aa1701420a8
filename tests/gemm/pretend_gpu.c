/* Stands in for cuBLAS and the CUDA runtime, on the CPU, with their rules for leading dimensions. It is
 * compiled against their headers. Devices 0 and 1 work, and device 2 has no memory. */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local int device;

cudaError_t cudaSetDevice(int index) { return (device = index) < 3 ? cudaSuccess : cudaErrorInvalidDevice; }
cudaError_t cudaDeviceSynchronize(void) { return cudaSuccess; }
cudaError_t cudaFree(void *memory) { return free(memory), cudaSuccess; }
cublasStatus_t cublasCreate(cublasHandle_t *handle) { return *handle = malloc(1), CUBLAS_STATUS_SUCCESS; }

cudaError_t cudaMalloc(void **memory, size_t bytes) {
  if (device == 2) return cudaErrorMemoryAllocation;
  *memory = memset(malloc(bytes), 0xFF, bytes);
  return cudaSuccess;
}

cublasStatus_t cublasSetMatrix(int m, int n, int bytes, const void *from, int from_ld, void *to, int to_ld) {
  if (from_ld < m || to_ld < m) abort();
  for (int j = 0; j < n; j++)
    memcpy((char *)to + j * to_ld * bytes, (char *)from + j * from_ld * bytes, m * bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetMatrix(int m, int n, int bytes, const void *from, int from_ld, void *to, int to_ld) {
  return cublasSetMatrix(m, n, bytes, from, from_ld, to, to_ld);
}

#define GEMM(name, real)                                                                                    \
  cublasStatus_t name(cublasHandle_t handle, cublasOperation_t ta, cublasOperation_t tb, int m, int n,      \
                      int k, const real *alpha, const real *a, int lda, const real *b, int ldb,             \
                      const real *beta, real *c, int ldc) {                                                 \
    if (lda < (ta ? k : m) || ldb < (tb ? n : k) || ldc < m) abort();                                       \
    if (getenv("SAY_SHARES")) fprintf(stderr, "device %d: %d columns\n", device, n);                        \
    for (int j = 0; j < n; j++) {                                                                           \
      for (int i = 0; i < m; i++) c[i + j * ldc] = *beta ? *beta * c[i + j * ldc] : 0;                      \
      for (int p = 0; p < k; p++)                                                                           \
        for (int i = 0; i < m; i++)                                                                         \
          c[i + j * ldc] += *alpha * b[tb ? j + p * ldb : p + j * ldb] * a[ta ? p + i * lda : i + p * lda]; \
    }                                                                                                       \
    return CUBLAS_STATUS_SUCCESS;                                                                           \
  }
GEMM(cublasSgemm, float)
GEMM(cublasDgemm, double)
