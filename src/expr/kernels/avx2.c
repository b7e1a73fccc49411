/* The kernels for AVX2 with FMA: four lanes, and SLEEF's elementary functions. */
#include "expr/kernels/kernels.h"

#ifdef MODSEL_X86_KERNELS
#include <immintrin.h>
#include <sleef.h>

#define KERNELS ms_kernels_avx2
#define KERNELS_NAME "avx2"
#define WIDTH 4
#define MATH(name, x) ((vector)Sleef_##name##d4_u10avx2(x))
#define POW(x, y) Sleef_powd4_u10avx2(x, y)
#define SQRT(x) _mm256_sqrt_pd(x)
#define FLOOR(x) _mm256_floor_pd(x)
#define ROUND(x) _mm256_round_pd(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC)
#define MULTIPLY_ADD(x, y, z) _mm256_fmadd_pd(x, y, z)
#define NARROW(x) (_mm256_castpd256_pd128(x) + _mm256_extractf128_pd(x, 1))
#define ALL(mask) (_mm256_movemask_pd((__m256d)(mask)) == 0xf)

#include "expr/kernels/template.inc"
#endif
