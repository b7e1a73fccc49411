/* The kernels for AVX-512: eight lanes, and SLEEF's elementary functions. */
#include "expr/kernels/kernels.h"

#ifdef MODSEL_X86_KERNELS
#include <immintrin.h>
#include <sleef.h>

#define KERNELS ms_kernels_avx512
#define KERNELS_NAME "avx512"
#define WIDTH 8
#define MATH(name, x) ((vector)Sleef_##name##d8_u10avx512f(x))
#define POW(x, y) Sleef_powd8_u10avx512f(x, y)
#define SQRT(x) _mm512_sqrt_pd(x)
#define FLOOR(x) _mm512_floor_pd(x)
#define ROUND(x) _mm512_roundscale_pd(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)
#define MULTIPLY_ADD(x, y, z) _mm512_fmadd_pd(x, y, z)
#define HALVE(x) (_mm512_castpd512_pd256(x) + _mm512_extractf64x4_pd(x, 1))
#define NARROW(x) (_mm256_castpd256_pd128(HALVE(x)) + _mm256_extractf128_pd(HALVE(x), 1))
#define ALL(mask) (_mm512_test_epi64_mask((__m512i)(mask), (__m512i)(mask)) == 0xff)

#include "expr/kernels/template.inc"
#endif
