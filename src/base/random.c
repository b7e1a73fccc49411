#include "base/random.h"

#include <Random123/philox.h>

#include <math.h>
#include <string.h>

ms_random ms_random_stream(uint64_t seed, const char *purpose, uint64_t index)
{
    return (ms_random){.key = {seed, ms_hash(0, purpose, strlen(purpose))}, .index = index};
}

uint64_t ms_random_bits(ms_random *random)
{
    if (random->left == 0) {
        philox4x64_ctr_t counter = {{random->counter++, random->index, 0, 0}};
        philox4x64_key_t key = {{random->key[0], random->key[1]}};
        philox4x64_ctr_t block = philox4x64(counter, key);
        memcpy(random->block, block.v, sizeof random->block);
        random->left = 4;
    }
    return random->block[--random->left];
}

double ms_random_uniform(ms_random *random)
{
    return ((double)(ms_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

/* Leva's (1992) ratio of uniforms: the quadratic bounds avoid the logarithm 99 times in 100. */
double ms_random_normal(ms_random *random)
{
    for (;;) {
        double u = ms_random_uniform(random);
        double v = 1.7156 * (ms_random_uniform(random) - 0.5);
        double x = u - 0.449871;
        double y = fabs(v) + 0.386595;
        double q = x * x + y * (0.19600 * y - 0.25472 * x);
        if (q < 0.27597 || (q <= 0.27846 && v * v <= -4 * u * u * log(u)))
            return v / u;
    }
}

/* Marsaglia & Tsang (2000). */
double ms_random_gamma(ms_random *random, double shape)
{
    const double boost = shape < 1 ? pow(ms_random_uniform(random), 1 / shape) : 1;
    const double d = shape + (shape < 1) - 1.0 / 3;
    for (;;) {
        const double x = ms_random_normal(random), v = pow(1 + x / sqrt(9 * d), 3);
        if (v > 0 && log(ms_random_uniform(random)) < x * x / 2 + d * (1 - v + log(v)))
            return boost * d * v;
    }
}

uint64_t ms_random_below(ms_random *random, uint64_t bound)
{
    uint64_t threshold = -bound % bound; /* Rejecting draws below this removes modulo bias. */
    for (;;) {
        uint64_t bits = ms_random_bits(random);
        if (bits >= threshold)
            return bits % bound;
    }
}

void ms_random_shuffle(ms_random *random, uint32_t *items, size_t count)
{
    for (size_t i = count; i > 1; i--) {
        size_t j = ms_random_below(random, i);
        uint32_t item = items[j];
        items[j] = items[i - 1];
        items[i - 1] = item;
    }
}

uint64_t ms_hash(uint64_t hash, const void *bytes, size_t size)
{
    hash ^= 0xcbf29ce484222325U;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    hash = (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 29);
}
