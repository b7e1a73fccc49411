#include "numeric/lanes.h"

#include "numeric/matrix.h"
#include "numeric/quantised.h"

#include <float.h>
#include <math.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

/* Each vector is scaled to this Euclidean norm. So its entries fit 16 bits and, by the
 * Cauchy-Schwarz inequality, every partial sum of a product fits 32. */
static const double NORM = 32000;

/* A tile's sums and operands fill the vector registers. Vectors are padded to whole cache lines. */
enum { TILE_A = 3, TILE_B = 4, LINE_ENTRIES = 32 };

ms_status ms_quantised_new(ms_task *task, size_t length, size_t count, ms_arena *arena,
                           ms_quantised *vectors)
{
    *vectors = (ms_quantised){.length = length,
                              .stride = (length + LINE_ENTRIES - 1) / LINE_ENTRIES * LINE_ENTRIES};
    /* The last tile may reach past the last vector. */
    MS_ALLOC(task, arena, vectors->values, (count + TILE_B) * vectors->stride);
    MS_ALLOC(task, arena, vectors->units, count);
    return MODSEL_OK;
}

FOR_EACH_INTEGER_PROCESSOR
static void round_scaled(size_t count, const double *values, double multiplier, int16_t *rounded)
{
    for (size_t i = 0; i < count; i++)
        rounded[i] = (int16_t)(values[i] * multiplier + copysign(0.5, values[i]));
}

void ms_quantised_set(ms_quantised *vectors, size_t j, const double *values, double divisor)
{
    const double square = ms_dot(vectors->length, values, values);
    if (!isnormal(square * DBL_EPSILON)) { /* also where underflow may have spoilt the sum */
        vectors->units[j] = NAN;
        return;
    }
    vectors->units[j] = sqrt(square) / NORM / divisor;
    round_scaled(vectors->length, values, NORM / sqrt(square),
                 vectors->values + j * vectors->stride);
}

/* `ahead` is a vector to prefetch. */
typedef void tile_product(size_t lines, const int16_t *a, const int16_t *b, const int16_t *ahead,
                          int32_t products[TILE_B][TILE_A]);

FOR_EACH_INTEGER_PROCESSOR
static void multiply_tile(size_t lines, const int16_t *a, const int16_t *b, const int16_t *ahead,
                          int32_t products[TILE_B][TILE_A])
{
    const size_t stride = lines * LINE_ENTRIES;
    for (size_t i = 0; i < stride; i += LINE_ENTRIES)
        __builtin_prefetch(ahead + i, 0, 2);
    int32_t sums[TILE_B][TILE_A] = {0};
    for (size_t i = 0; i < stride; i++)
        for (size_t k = 0; k < TILE_B; k++)
            for (size_t j = 0; j < TILE_A; j++)
                sums[k][j] += a[j * stride + i] * b[k * stride + i];
    for (size_t k = 0; k < TILE_B; k++)
        for (size_t j = 0; j < TILE_A; j++)
            products[k][j] = sums[k][j];
}

#ifdef __x86_64__
/* One instruction multiplies and adds a whole cache line. */
__attribute__((target("avx512f,avx512vnni"))) static void
multiply_tile_vnni(size_t lines, const int16_t *a, const int16_t *b, const int16_t *ahead,
                   int32_t products[TILE_B][TILE_A])
{
    const size_t stride = lines * LINE_ENTRIES;
    __m512i sums[TILE_A][TILE_B] = {0};
    for (size_t i = 0; i < stride; i += LINE_ENTRIES) {
        __builtin_prefetch(ahead + i, 0, 2);
        for (size_t j = 0; j < TILE_A; j++)
            for (size_t k = 0; k < TILE_B; k++)
                sums[j][k] = _mm512_dpwssd_epi32(sums[j][k], _mm512_loadu_si512(a + j * stride + i),
                                                 _mm512_loadu_si512(b + k * stride + i));
    }
#pragma GCC unroll 4
    for (size_t k = 0; k < TILE_B; k++)
        for (size_t j = 0; j < TILE_A; j++)
            products[k][j] = _mm512_reduce_add_epi32(sums[j][k]);
}
#endif

void ms_quantised_bound_products(const ms_quantised *a, size_t first, size_t count,
                                 const ms_quantised *b, size_t b_count, double *bounds)
{
    /* Rounding moves a vector by at most `shift`. The 1 covers floating-point error. */
    const double shift = sqrt((double)a->length) / 2, error = shift * (2 * NORM + shift) + 1;
    tile_product *multiply = multiply_tile;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vnni"))
        multiply = multiply_tile_vnni;
#endif
    double unrounded = 0; /* NaN if any vector of b is */
    for (size_t k = 0; k < b_count; k++)
        unrounded += 0 * b->units[k];
    for (size_t top = 0; top < count; top += TILE_A) {
        const int16_t *tile = a->values + (first + top) * a->stride;
        double largest[TILE_A] = {0};
        for (size_t left = 0; left < b_count; left += TILE_B) {
            /* Successive passes over a tile prefetch the vectors of the next. */
            const size_t next = ms_min_size(top + TILE_A + left / TILE_B % TILE_A, count - 1);
            int32_t products[TILE_B][TILE_A];
            multiply(a->stride / LINE_ENTRIES, tile, b->values + left * b->stride,
                     a->values + (first + next) * a->stride, products);
            for (size_t k = 0; k < TILE_B && left + k < b_count; k++)
                for (size_t j = 0; j < TILE_A; j++) {
                    double bound = (abs(products[k][j]) + error) * b->units[left + k];
                    largest[j] = bound > largest[j] ? bound : largest[j];
                }
        }
        for (size_t j = 0; j < TILE_A && top + j < count; j++)
            bounds[top + j] = largest[j] * a->units[first + top + j] + unrounded;
    }
}
