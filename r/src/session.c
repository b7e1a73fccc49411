#include "session.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SECOND_NS = 1000000000,
    WAIT_NS = SECOND_NS / 10,
    STACK_BYTES = 8 << 20 /* as a main thread has; other threads on macOS get far less */
};

static int on_progress(void *user, const char *stage, double done)
{
    session *s = user;
    pthread_mutex_lock(&s->lock);
    snprintf(s->progress.stage, sizeof s->progress.stage, "%s", stage ? stage : "working");
    s->progress.done = done;
    /* Each request is passed on once, since the first only ends a search, which is then ranked. */
    bool stop = s->closing || s->stops_pending > 0;
    if (s->stops_pending > 0)
        s->stops_pending--;
    pthread_mutex_unlock(&s->lock);
    return stop;
}

static void on_note(void *user, const char *message)
{
    session *s = user;
    size_t size = strlen(message) + 1;
    note *added = malloc(sizeof *added + size);
    if (!added)
        return;
    added->next = NULL;
    memcpy(added->text, message, size);
    pthread_mutex_lock(&s->lock);
    note **end = &s->notes;
    while (*end)
        end = &(*end)->next;
    *end = added;
    pthread_mutex_unlock(&s->lock);
}

static int on_output(void *user, const char *bytes, size_t size)
{
    session *s = user;
    if (size == 0)
        return 0;
    if (size > s->output_capacity - s->output_size) {
        size_t capacity = 2 * (s->output_size + size);
        char *grown = realloc(s->output, capacity);
        if (!grown)
            return 1;
        s->output = grown;
        s->output_capacity = capacity;
    }
    memcpy(s->output + s->output_size, bytes, size);
    s->output_size += size;
    return 0;
}

static bool is(const session *s, const char *task)
{
    return strcmp(s->task, task) == 0;
}

static modsel_status perform(session *s)
{
    modsel_context *c = s->context;
    const char *text = s->argument;
    if (is(s, "read"))
        return modsel_table_read(c, text, &s->tables[DATA_TABLE]);
    if (is(s, "read_test"))
        return modsel_table_read(c, text, &s->tables[TEST_TABLE]);
    if (is(s, "candidates"))
        return modsel_candidates_new(c, &s->candidates);
    if (is(s, "add"))
        return modsel_candidates_add(c, s->candidates, text);
    if (is(s, "add_file"))
        return modsel_candidates_add_file(c, s->candidates, text);
    if (is(s, "write"))
        return modsel_result_write(c, s->result, text, on_output, s);
    if (is(s, "plots"))
        return modsel_result_save(c, s->result, "plots", text);
    if (is(s, "model"))
        return modsel_result_model(c, s->result, &s->model);
    if (is(s, "load_model"))
        return modsel_model_load(c, text, &s->model);
    if (is(s, "parse_model"))
        return modsel_model_parse(c, text, strlen(text), &s->model);
    if (is(s, "write_model"))
        return modsel_model_write(c, s->model, on_output, s);

    const modsel_table *table = s->tables[DATA_TABLE];
    modsel_context_set_test_table(c, s->tables[TEST_TABLE]);
    if (is(s, "rank"))
        return modsel_rank(c, table, s->candidates, &s->result);
    if (is(s, "fit"))
        return modsel_fit(c, table, s->candidates, &s->result);
    if (is(s, "study"))
        return modsel_study(c, table, s->candidates, &s->result);
    if (is(s, "split"))
        return modsel_split(c, table, s->candidates, &s->result);
    if (is(s, "predict"))
        return modsel_predict(c, s->model, table, &s->result);
    return MODSEL_ERROR_USAGE;
}

static void *work(void *user)
{
    session *s = user;
    s->status = perform(s);
    pthread_mutex_lock(&s->lock);
    s->finished = true;
    pthread_cond_signal(&s->changed);
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

session *session_new(void)
{
    session *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    s->context = modsel_context_new();
    if (!s->context) {
        free(s);
        return NULL;
    }
    pthread_mutex_init(&s->lock, NULL);
    pthread_cond_init(&s->changed, NULL);
    modsel_context_on_progress(s->context, on_progress, s);
    modsel_context_on_note(s->context, on_note, s);
    return s;
}

void session_free(session *s)
{
    if (!s)
        return;
    pthread_mutex_lock(&s->lock);
    s->closing = true;
    pthread_mutex_unlock(&s->lock);
    if (s->running)
        pthread_join(s->worker, NULL);
    modsel_result_free(s->result);
    modsel_model_free(s->model);
    modsel_candidates_free(s->candidates);
    for (int i = 0; i < TABLE_COUNT; i++)
        modsel_table_free(s->tables[i]);
    modsel_context_free(s->context);
    while (s->notes)
        session_drop_note(s);
    pthread_cond_destroy(&s->changed);
    pthread_mutex_destroy(&s->lock);
    free(s->output);
    free(s);
}

bool session_start(session *s, const char *task, const char *argument)
{
    s->task = task;
    s->argument = argument;
    s->output_size = 0;
    s->finished = false;
    s->progress = (progress){0};

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    /* The worker and its threads inherit this mask, so R's signal handlers never run on them. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    s->running = pthread_create(&s->worker, &attributes, work, s) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return s->running;
}

bool session_wait(session *s, progress *latest)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += WAIT_NS;
    until.tv_sec += until.tv_nsec / SECOND_NS;
    until.tv_nsec %= SECOND_NS;

    pthread_mutex_lock(&s->lock);
    int timed_out = 0;
    while (!s->finished && !timed_out)
        timed_out = pthread_cond_timedwait(&s->changed, &s->lock, &until);
    bool finished = s->finished;
    *latest = s->progress;
    pthread_mutex_unlock(&s->lock);
    if (finished && s->running) {
        pthread_join(s->worker, NULL);
        s->running = false;
    }
    return finished;
}

int session_stop(session *s, int requests)
{
    pthread_mutex_lock(&s->lock);
    s->stops_pending += requests;
    int pending = s->stops_pending;
    pthread_mutex_unlock(&s->lock);
    return pending;
}

const char *session_note(session *s)
{
    pthread_mutex_lock(&s->lock);
    const note *first = s->notes;
    pthread_mutex_unlock(&s->lock);
    return first ? first->text : NULL;
}

void session_drop_note(session *s)
{
    pthread_mutex_lock(&s->lock);
    note *first = s->notes;
    s->notes = first->next;
    pthread_mutex_unlock(&s->lock);
    free(first);
}
