/* Vectors of VECTOR_BYTES for each instruction set. The partial forms touch only the first `count` lanes. */
#ifndef CTCC_VECTOR_H
#define CTCC_VECTOR_H

#include "internal.h"

#define LANES (VECTOR_BYTES / REAL_BYTES)
#define JOIN_(a, b, c) a##b##c
#define JOIN(a, b, c) JOIN_(a, b, c)

typedef real vector __attribute__((vector_size(VECTOR_BYTES)));
typedef real loose_vector __attribute__((vector_size(VECTOR_BYTES), aligned(REAL_BYTES), may_alias));

INLINE vector load(const real *at) { return *(const loose_vector *)at; }
INLINE void store(real *at, vector value) { *(loose_vector *)at = value; }
INLINE vector broadcast(real value) { return value - (vector){0}; }

#if defined(ISA_avx512) || defined(ISA_avx2)
#include <immintrin.h>
#if VECTOR_BYTES == 64
#define PREFIX _mm512_
#elif VECTOR_BYTES == 32
#define PREFIX _mm256_
#else
#define PREFIX _mm_
#endif
#if REAL_BYTES == 4
#define X86(name) JOIN(PREFIX, name, _ps)
#else
#define X86(name) JOIN(PREFIX, name, _pd)
#endif
INLINE vector multiply_add(vector a, vector b, vector sum) { return X86(fmadd)(a, b, sum); }

#elif defined(ISA_neon)
#include <arm_neon.h>
#if REAL_BYTES == 4
INLINE vector multiply_add(vector a, vector b, vector sum) { return vfmaq_f32(sum, a, b); }
#else
INLINE vector multiply_add(vector a, vector b, vector sum) { return vfmaq_f64(sum, a, b); }
#endif

#else
INLINE vector multiply_add(vector a, vector b, vector sum) { return a * b + sum; }
#endif

#if defined(ISA_avx512)
INLINE vector load_partial(const real *at, int count) { return X86(maskz_loadu)((1u << count) - 1, at); }
INLINE void store_partial(real *at, int count, vector value) {
  X86(mask_storeu)(at, (1u << count) - 1, value);
}

#else
INLINE void store_lanes(real *at, int count, vector value) {
  for (int lane = 0; lane < LANES - 1; lane++)
    if (lane < count) at[lane] = value[lane];
}

#if defined(ISA_avx2)
typedef long long mask __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));

INLINE mask first_lanes(int count) {
  static const int window[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
  return *(const mask *)(window + 8 - count * (REAL_BYTES / 4));
}

INLINE vector load_partial(const real *at, int count) { return X86(maskload)(at, first_lanes(count)); }

/* AVX2's masked store is slow on AMD's cores, so it is the last resort. */
INLINE void store_partial(real *at, int count, vector value) {
  if (count == LANES) store(at, value);
  else if (__builtin_constant_p(count)) store_lanes(at, count, value);
  else X86(maskstore)(at, first_lanes(count), value);
}

#else
INLINE vector load_partial(const real *at, int count) {
  if (count == LANES) return load(at);
#if LANES == 2
  return (vector){at[0], 0};
#else
  return (vector){at[0], count > 1 ? at[1] : 0, count > 2 ? at[2] : 0, 0};
#endif
}

INLINE void store_partial(real *at, int count, vector value) {
  if (count == LANES) store(at, value);
  else store_lanes(at, count, value);
}
#endif
#endif

#endif
