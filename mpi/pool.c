/* An error inside MPI ends the whole job, by its default handler, so calls are not checked here. */
#include "pool.h"

#include <limits.h>
#include <mpi.h>
#include <stdlib.h>
#include <time.h>

enum { TAG_CLAIM = 1, TAG_ITEM = 2 };
enum { HAS_LEFT = -1 };                         /* in place of a size */
enum { MIN_SLEEP = 10000, MAX_SLEEP = 500000 }; /* nanoseconds */

/* Sleeps with exponential backoff. MPI's own wait spins, taking a core from the worker threads. */
static void back_off(long *length)
{
    nanosleep(&(struct timespec){.tv_nsec = *length}, NULL);
    *length = *length < MAX_SLEEP ? *length + *length / 4 : *length;
}

static void wait_for(pool *self, MPI_Request *request)
{
    for (long length = MIN_SLEEP;; back_off(&length)) {
        int done = 0;
        pthread_mutex_lock(&self->lock);
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        pthread_mutex_unlock(&self->lock);
        if (done)
            return;
    }
}

/* A claim names its round, since it may arrive before rank 0 is out of the last exchange. */
static uint64_t assign_item(pool *self, uint64_t round)
{
    if (round != self->served_round) {
        self->served_round = round;
        self->next_item = 0;
    }
    return self->leaving ? UINT64_MAX : self->next_item++;
}

static bool answer_claim(pool *self)
{
    int waiting = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, TAG_CLAIM, MPI_COMM_WORLD, &waiting, &status);
    if (!waiting)
        return false;
    uint64_t round = 0;
    MPI_Recv(&round, 1, MPI_UINT64_T, status.MPI_SOURCE, TAG_CLAIM, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    uint64_t item = assign_item(self, round);
    MPI_Send(&item, 1, MPI_UINT64_T, status.MPI_SOURCE, TAG_ITEM, MPI_COMM_WORLD);
    return true;
}

static void *serve(void *user)
{
    pool *self = user;
    for (long length = MIN_SLEEP;; back_off(&length)) {
        pthread_mutex_lock(&self->lock);
        bool closed = self->closed;
        while (!closed && answer_claim(self))
            length = MIN_SLEEP;
        pthread_mutex_unlock(&self->lock);
        if (closed)
            return NULL;
    }
}

static int claim(void *user, size_t *item)
{
    pool *self = user;
    if (self->closed)
        return 1;
    uint64_t given = 0;
    MPI_Request answer = MPI_REQUEST_NULL;
    pthread_mutex_lock(&self->lock);
    if (self->rank == 0) {
        given = assign_item(self, self->round);
    } else {
        MPI_Irecv(&given, 1, MPI_UINT64_T, 0, TAG_ITEM, MPI_COMM_WORLD, &answer);
        MPI_Send(&self->round, 1, MPI_UINT64_T, 0, TAG_CLAIM, MPI_COMM_WORLD);
    }
    pthread_mutex_unlock(&self->lock);
    if (self->rank != 0)
        wait_for(self, &answer);
    *item = (size_t)given;
    return 0;
}

/* An all-gather of sizes. Returns false, and closes the pool, if any process is leaving. */
static bool gather_sizes(pool *self, int64_t own)
{
    MPI_Request request;
    pthread_mutex_lock(&self->lock);
    self->leaving = own == HAS_LEFT;
    MPI_Iallgather(&own, 1, MPI_INT64_T, self->sizes, 1, MPI_INT64_T, MPI_COMM_WORLD, &request);
    pthread_mutex_unlock(&self->lock);
    wait_for(self, &request);
    pthread_mutex_lock(&self->lock);
    self->round++;
    for (int rank = 0; rank < self->size && !self->closed; rank++) {
        self->closed = self->sizes[rank] == HAS_LEFT;
        if (self->closed && own != HAS_LEFT)
            self->failed_rank = rank;
    }
    pthread_mutex_unlock(&self->lock);
    return !self->closed;
}

static int exchange(void *user, const void *own, size_t own_size, const void **all,
                    size_t *all_size)
{
    pool *self = user;
    if (self->closed || !gather_sizes(self, (int64_t)own_size))
        return 1;
    int64_t total = 0;
    for (int rank = 0; rank < self->size; rank++) {
        self->counts[rank] = (int)self->sizes[rank];
        self->offsets[rank] = (int)total;
        total += self->sizes[rank];
        if (total > INT_MAX)
            return 1;
    }
    free(self->joined);
    self->joined = malloc((size_t)total + 1);
    /* A process that cannot allocate the buffer leaves, and the others learn of it here. */
    if (!self->joined || !gather_sizes(self, 0))
        return 1;
    MPI_Request request;
    pthread_mutex_lock(&self->lock);
    MPI_Iallgatherv(own, (int)own_size, MPI_BYTE, self->joined, self->counts, self->offsets,
                    MPI_BYTE, MPI_COMM_WORLD, &request);
    pthread_mutex_unlock(&self->lock);
    wait_for(self, &request);
    *all = self->joined;
    *all_size = (size_t)total;
    return 0;
}

bool pool_join(pool *self)
{
    *self = (pool){.lock = PTHREAD_MUTEX_INITIALIZER, .failed_rank = -1};
    MPI_Comm_rank(MPI_COMM_WORLD, &self->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &self->size);
    self->sizes = calloc((size_t)self->size, sizeof *self->sizes);
    self->counts = calloc((size_t)self->size, sizeof *self->counts);
    self->offsets = calloc((size_t)self->size, sizeof *self->offsets);
    return self->sizes && self->counts && self->offsets &&
           (self->rank != 0 || pthread_create(&self->server, NULL, serve, self) == 0);
}

modsel_executor pool_executor(const pool *self)
{
    return (modsel_executor){.claim = claim, .exchange = exchange, .writes_files = self->rank == 0};
}

void pool_leave(pool *self)
{
    if (!self->closed)
        gather_sizes(self, HAS_LEFT);
    if (self->rank == 0)
        pthread_join(self->server, NULL);
    free(self->sizes);
    free(self->counts);
    free(self->offsets);
    free(self->joined);
}
