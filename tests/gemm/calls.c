/* Makes the calls that standard input describes, and writes each one's results to standard output.
 * Every matrix ends at a page that cannot be touched. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ctcc_gemm.h"

enum { GEMM, LU, STRASSEN };
static int status;

void cblas_xerbla(int position, const char *routine, const char *format, ...) { status = position; }

static void *read_matrix(size_t bytes) {
  const size_t page = sysconf(_SC_PAGESIZE), room = (bytes / page + 1) * page;
  char *at = mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(at + room, page, PROT_NONE);
  return fread(at + room - bytes, 1, bytes, stdin) == bytes ? at + room - bytes : NULL;
}

int main(void) {
  struct {
    double routine, bytes, layout, trans_a, trans_b, m, n, k, alpha, lda, ldb, beta, ldc, a_bytes, b_bytes,
        c_bytes;
  } x;
  ctcc_gemm_set_threads(6);
  while (fread(&x, sizeof x, 1, stdin)) {
    void *a = read_matrix(x.a_bytes), *b = read_matrix(x.b_bytes), *c = read_matrix(x.c_bytes);
    status = 0;
#define CALL(letter)                                                                                         \
  if (x.routine == GEMM)                                                                                     \
    cblas_##letter##gemm(x.layout, x.trans_a, x.trans_b, x.m, x.n, x.k, x.alpha, a, x.lda, b, x.ldb, x.beta, \
                         c, x.ldc);                                                                          \
  else if (x.routine == LU) status = ctcc_##letter##getrf(x.m, x.n, c, x.ldc, b);                            \
  else status = ctcc_##letter##strassen(x.m, x.n, x.k, a, x.lda, b, x.ldb, c, x.ldc);
    if (x.bytes == 4) {
      CALL(s)
    } else {
      CALL(d)
    }
    fwrite(&status, sizeof status, 1, stdout);
    fwrite(b, 1, x.b_bytes, stdout);
    fwrite(c, 1, x.c_bytes, stdout);
  }
}
