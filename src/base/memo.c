#include "base/memo.h"

#include <string.h>

/* The lock is held only for one short copy, so waiting threads spin. */
static void lock(ms_memo *memo)
{
    while (atomic_exchange(&memo->locked, true))
        continue;
}

bool ms_memo_find(ms_memo *memo, uint64_t key, size_t count, double *values)
{
    if (!memo || count > MS_MEMO_VALUES)
        return false;
    bool found = false;
    lock(memo);
    for (size_t i = 0; !found && i < memo->stored && i < MS_MEMO_ENTRIES; i++) {
        found = memo->keys[i] == key;
        if (found)
            memcpy(values, memo->values[i], count * sizeof *values);
    }
    atomic_store(&memo->locked, false);
    return found;
}

void ms_memo_store(ms_memo *memo, uint64_t key, size_t count, const double *values)
{
    if (!memo || count > MS_MEMO_VALUES)
        return;
    lock(memo);
    const size_t i = memo->stored++ % MS_MEMO_ENTRIES;
    memo->keys[i] = key;
    memcpy(memo->values[i], values, count * sizeof *values);
    atomic_store(&memo->locked, false);
}
