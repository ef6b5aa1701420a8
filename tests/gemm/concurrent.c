/* Products from several threads at once, and then from a forked child. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctcc_gemm.h"

static void *count_wrong(void *argument) {
  const int n = 100 + (intptr_t)argument;
  double *a = malloc(2 * n * n * sizeof *a), *c = a + n * n;
  intptr_t wrong = 0;
  for (int round = 0; round < 5; round++) {
    for (int i = 0; i < n * n; i++) a[i] = n + round;
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasTrans, n, n, n, 1, a, n, a, n, 0, c, n);
    for (int i = 0; i < n * n; i++) wrong += c[i] != n * a[0] * a[0];
  }
  free(a);
  return (void *)wrong;
}

int main(void) {
  pthread_t threads[4];
  ctcc_gemm_set_threads(2);
  for (intptr_t i = 0; i < 4; i++) pthread_create(threads + i, NULL, count_wrong, (void *)(i + 1));
  intptr_t wrong = (intptr_t)count_wrong(0);
  for (int i = 0; i < 4; i++) {
    void *theirs;
    pthread_join(threads[i], &theirs);
    wrong += (intptr_t)theirs;
  }
  if (!fork()) {
    alarm(60);
    _exit(count_wrong(0) != 0);
  }
  int status;
  wait(&status);
  printf("%d wrong in threads, %d in the child\n", (int)wrong, status);
}
