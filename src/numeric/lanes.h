/* SIMD vectors of four doubles, for the kernels of this folder. Include it first, and only from a
 * source file, since it allows fused multiply-add in all the code that follows. */
#pragma once

#ifdef __clang__
#pragma STDC FP_CONTRACT ON
#else
#pragma GCC optimize("fp-contract=fast")
#endif

#include <stdlib.h> /* for __GLIBC__ */

#if defined(__x86_64__) && defined(__GLIBC__)
/* Compiles a static function with and without FMA; the loader picks the version. */
#define FOR_EACH_PROCESSOR __attribute__((target_clones("fma", "default")))
/* The same for integer arithmetic, whose wide vectors came with AVX2. */
#define FOR_EACH_INTEGER_PROCESSOR __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#define FOR_EACH_INTEGER_PROCESSOR
#endif
#define INLINED static inline __attribute__((always_inline))

enum { LANES = 4 };

typedef double lanes __attribute__((vector_size(LANES * sizeof(double))));
typedef double unaligned_lanes
    __attribute__((vector_size(LANES * sizeof(double)), aligned(sizeof(double)), may_alias));

#define LANES_AT(address) (*(unaligned_lanes *)(address))
