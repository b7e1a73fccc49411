/* A small cache of vectors, shared by the threads of a run. A key must be a hash of all that its
 * vector depends on, so that a hit changes only the time taken. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MS_MEMO_ENTRIES = 128, MS_MEMO_VALUES = 96 };

/* It is empty when zeroed. The oldest entry is replaced first, and a longer vector is not kept. */
typedef struct ms_memo {
    atomic_bool locked;
    size_t stored;
    uint64_t keys[MS_MEMO_ENTRIES];
    double values[MS_MEMO_ENTRIES][MS_MEMO_VALUES];
} ms_memo;

/* `memo` may be NULL, which keeps nothing. */
bool ms_memo_find(ms_memo *memo, uint64_t key, size_t count, double *values);
void ms_memo_store(ms_memo *memo, uint64_t key, size_t count, const double *values);
