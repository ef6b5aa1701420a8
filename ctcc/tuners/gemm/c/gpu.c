/* A product split by columns between the CPU and GPUs, which run cuBLAS. The matrices start and end in
 * host memory, so a GPU's time includes its transfers. */
#include "internal.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#if REAL_BYTES == 4
#define CUBLAS_GEMM cublasSgemm
#else
#define CUBLAS_GEMM cublasDgemm
#endif

static struct device {
  pthread_mutex_t lock;
  cublasHandle_t handle;
  void *memory; /* kept between calls */
  size_t bytes;
} devices[MOST_GPUS] = {[0 ... MOST_GPUS - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};

static int prepare(struct device *device, size_t bytes) {
  if (!device->handle && cublasCreate(&device->handle)) {
    device->handle = NULL;
    return 0;
  }
  if (device->bytes >= bytes) return 1;
  cudaFree(device->memory);
  if (cudaMalloc(&device->memory, bytes)) device->memory = NULL;
  device->bytes = device->memory ? bytes : 0;
  return device->memory != NULL;
}

/* As it lies, transposed or not, but with no gaps. */
static int upload(struct matrix matrix, extent m, extent n, real *to) {
  if (matrix.down == 1 && matrix.across >= m)
    return !cublasSetMatrix(m, n, sizeof(real), matrix.at, matrix.across, to, m);
  return !cublasSetMatrix(n, m, sizeof(real), matrix.at, matrix.down, to, n);
}

static int compute(struct device *device, const struct product *p) {
  if (!prepare(device, (p->m * p->k + p->k * p->n + p->m * p->n) * sizeof(real))) return 0;
  real *a = device->memory, *b = a + p->m * p->k, *c = b + p->k * p->n;
  const int a_turned = p->a.down != 1 || p->a.across < p->m, b_turned = p->b.down != 1 || p->b.across < p->k;
  if (!upload(p->a, p->m, p->k, a) || !upload(p->b, p->k, p->n, b) ||
      (p->beta != 0 && !upload((struct matrix){p->c, 1, p->ldc}, p->m, p->n, c)) ||
      CUBLAS_GEMM(device->handle, a_turned ? CUBLAS_OP_T : CUBLAS_OP_N, b_turned ? CUBLAS_OP_T : CUBLAS_OP_N,
                  p->m, p->n, p->k, &p->alpha, a, a_turned ? p->k : p->m, b, b_turned ? p->n : p->k, &p->beta,
                  c, p->m) ||
      cudaDeviceSynchronize())
    return 0;
  if (!cublasGetMatrix(p->m, p->n, sizeof(real), c, p->m, p->c, p->ldc)) return 1;
  if (p->beta == 0) return 0;
  fputs("ctcc_gemm: a GPU failed while it was overwriting C, whose old values are lost.\n", stderr);
  abort();
}

int NAME(on_gpu)(const struct product *product, int index) {
  struct device *device = devices + index;
  pthread_mutex_lock(&device->lock);
  const int done = !cudaSetDevice(index) && compute(device, product);
  pthread_mutex_unlock(&device->lock);
  return done;
}

struct share {
  struct product product;
  int device, started, done;
  pthread_t thread;
};

static void *drive(void *argument) {
  struct share *share = argument;
  share->done = NAME(on_gpu)(&share->product, share->device);
  return NULL;
}

void NAME(with_gpus)(const struct product *p, const struct plan *plan) {
  struct share shares[MOST_GPUS];
  extent total = 0, so_far = 0, column = 0;
  for (int index = 0; index < MOST_GPUS; index++) total += plan->gpu_weights[index];
  /* Copies from pageable memory block their caller, so each GPU has a thread. */
  for (int index = 0; index < MOST_GPUS; index++) {
    so_far += plan->gpu_weights[index];
    const extent end = p->n * plan->gpu * so_far / (100 * most(1, total));
    struct share *share = shares + index;
    *share = (struct share){.product = part_of(p, 0, p->m, column, end - column), .device = index};
    share->started = end > column && !pthread_create(&share->thread, NULL, drive, share);
    column = end;
  }
  const struct product own = part_of(p, 0, p->m, column, p->n - column);
  if (own.n) NAME(on_cores)(&own, plan);
  /* A GPU that is missing, full or failing leaves its share to the CPU. */
  for (struct share *share = shares; share < shares + MOST_GPUS; share++) {
    if (share->started) pthread_join(share->thread, NULL);
    if (share->product.n && !share->done) NAME(on_cores)(&share->product, plan);
  }
}
