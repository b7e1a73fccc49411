/* The processes of an MPI job as a modsel_executor. Rank 0 works like the others, and a thread of
 * its own hands out item numbers meanwhile. */
#pragma once

#include "modsel/modsel.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct pool {
    int rank;
    int size;
    pthread_mutex_t lock; /* around every MPI call, and the two counters of rank 0 */
    pthread_t server;
    uint64_t round;        /* the exchanges that this process has been through */
    uint64_t served_round; /* the round whose items `next_item` counts */
    uint64_t next_item;
    bool leaving;    /* so no more items are handed out */
    bool closed;     /* some process has left, so there are no more exchanges */
    int failed_rank; /* the first rank that left while this one still worked; else -1 */
    int64_t *sizes;  /* these three have an entry for each rank */
    int *counts;
    int *offsets;
    void *joined;
} pool;

/* After MPI_Init_thread() with MPI_THREAD_SERIALIZED. False where memory or threads ran out. */
bool pool_join(pool *self);

/* Its functions take the pool as `user`. */
modsel_executor pool_executor(const pool *self);

/* Every process calls this last, whether or not it failed. One that leaves early makes the others'
 * next exchange fail, so that nobody waits for it. */
void pool_leave(pool *self);
