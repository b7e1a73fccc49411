/* Counter-based random streams (Philox; Salmon et al. 2011). A stream depends only on its seed,
 * purpose and index, never on the thread or process that draws from it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct ms_random {
    uint64_t key[2];
    uint64_t index;
    uint64_t counter;
    uint64_t block[4];
    unsigned left;
} ms_random;

ms_random ms_random_stream(uint64_t seed, const char *purpose, uint64_t index);

uint64_t ms_random_bits(ms_random *random);
double ms_random_uniform(ms_random *random); /* strictly between 0 and 1 */
double ms_random_normal(ms_random *random);
double ms_random_gamma(ms_random *random, double shape); /* of unit scale */
uint64_t ms_random_below(ms_random *random, uint64_t bound);
void ms_random_shuffle(ms_random *random, uint32_t *items, size_t count);

/* FNV-1a with a final mix; chain calls through `hash`, starting from 0. The same in every release,
 * since checkpoints hold it. */
uint64_t ms_hash(uint64_t hash, const void *bytes, size_t size);
