/* What the timing programs share: arguments of the form name=value, matrices, the check and the report. */
#ifndef CTCC_TIMING_H
#define CTCC_TIMING_H

#include "internal.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define EPSILON (REAL_BYTES == 4 ? FLT_EPSILON : DBL_EPSILON)
#define TIMED_SECONDS 0.005 /* short, so that the two runs of a pair meet the same machine */
#define CHECKED_ELEMENTS 100

enum { A = 1, B };
static char **arguments;

static const char *word(const char *name) {
  const size_t length = strlen(name);
  for (char **at = arguments; *at; at++)
    if (!strncmp(*at, name, length) && (*at)[length] == '=') return *at + length + 1;
  return NULL;
}

static int number(const char *name, int otherwise) { return word(name) ? atoi(word(name)) : otherwise; }

static _Noreturn void fail(const char *why) {
  fprintf(stderr, "%s\n", why);
  exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

/* In [-1, 1), and a function of its place, so that anyone can check any element of a product. */
INLINE real element(uint32_t matrix, uint32_t row, uint32_t column) {
  uint32_t bits = row * 0x9E3779B1u + column * 0x85EBCA77u + matrix * 0xC2B2AE3Du;
  bits = (bits ^ bits >> 15) * 0x2C1B3C6Du;
  return (int32_t)((bits ^ bits >> 13) * 0x297A2D39u) * (real)0x1p-31;
}

/* A block of A or B, or for 0 one of NaN. From malloc, and so aligned no better than a user's. */
static real *block_of(int matrix, int row, int m, int column, int n) {
  real *at = malloc(((size_t)m * n + 1) * sizeof(real));
  if (!at) fail("there is not enough memory for the matrices");
  for (extent j = 0; j < n; j++)
    for (int i = 0; i < m; i++) at[i + j * m] = matrix ? element(matrix, row + i, column + j) : (real)NAN;
  return at;
}

/* The largest error, relative to |A| |B|, in a block of C = A B: at two corners and a spread of elements. */
static double product_error(const real *c, int row, int m, int column, int n, int k) {
  int unwritten = 0;
  for (extent at = 0; at < (extent)m * n; at++) unwritten |= c[at] != c[at];
  double worst = unwritten ? INFINITY : 0;
  for (extent sample = 0; sample < CHECKED_ELEMENTS && m && n; sample++) {
    const extent i = sample * (m - 1) / (CHECKED_ELEMENTS - 1),
                 j = sample * 37 % CHECKED_ELEMENTS * n / CHECKED_ELEMENTS;
    const extent chosen = sample == CHECKED_ELEMENTS - 1 ? n - 1 : j;
    long double exact = 0, scale = 0;
    for (int step = 0; step < k; step++) {
      long double term = (long double)element(A, row + i, step) * element(B, step, column + chosen);
      exact += term, scale += fabsl(term);
    }
    worst = fmax(worst, fabsl(c[i + chosen * m] - exact) / scale);
  }
  return worst;
}

/* `seconds` is the fastest sample's: within one run, whatever else uses the core only ever adds time. */
static void report(double seconds, double error, double bound) {
  if (!(error <= bound)) fail("the result is outside its error bound");
  printf("within %.1e\nerror %.3e\nseconds %.6e\n", bound, error, seconds);
}

#endif
