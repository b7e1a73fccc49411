/* The library's objects for one call from R, and the thread that works on them.
 *
 * Nothing here knows R. So R is never called from another thread, and its errors and interrupts,
 * which are long jumps, never cross the library. */
#ifndef MODSEL_R_SESSION_H
#define MODSEL_R_SESSION_H

#include <modsel/modsel.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct note {
    struct note *next;
    char text[];
} note;

typedef struct progress {
    char stage[64];
    double done;
} progress;

enum { DATA_TABLE, TEST_TABLE, TABLE_COUNT };

typedef struct session {
    modsel_context *context;
    modsel_table *tables[TABLE_COUNT];
    modsel_candidates *candidates;
    modsel_result *result;
    modsel_model *model;

    /* The task, which belongs to the worker while `running`. */
    const char *task, *argument;
    modsel_status status;
    char *output;
    size_t output_size, output_capacity;
    pthread_t worker;
    bool running;

    /* What both threads use, under `lock`. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool finished, closing;
    int stops_pending;
    note *notes;
    progress progress;
} session;

/* NULL when out of memory. */
session *session_new(void);

/* Stops any task, and waits for it. */
void session_free(session *s);

/* The texts must outlive the task. False if no thread could be made. */
bool session_start(session *s, const char *task, const char *argument);

/* Waits a tenth of a second at most. True once the task has ended. */
bool session_wait(session *s, progress *latest);

/* Adds to the requests to stop, and returns how many the library has not yet been told of. */
int session_stop(session *s, int requests);

/* The oldest note, or NULL. It stays valid until it is dropped. */
const char *session_note(session *s);
void session_drop_note(session *s);

#endif
