/* The public functions that collect candidate models. */
#include "api/context.h"
#include "plan/run.h"

#include <math.h>
#include <stdlib.h>

typedef struct addition {
    modsel_candidates *candidates;
    const char *text;
    const char *name;
    const char *dialect;
    ms_callback callback;
} addition;

static ms_status allocate(ms_task *task, void *state)
{
    modsel_candidates **candidates = state;
    MS_NEED(task, *candidates = calloc(1, sizeof **candidates));
    return MODSEL_OK;
}

modsel_status modsel_candidates_new(modsel_context *context, modsel_candidates **candidates)
{
    *candidates = NULL;
    return ms_context_call(context, allocate, (void *)candidates);
}

void modsel_candidates_free(modsel_candidates *candidates)
{
    if (candidates)
        ms_arena_free(&candidates->arena);
    free(candidates);
}

static ms_status require(ms_task *task, bool given, const char *what)
{
    return given ? MODSEL_OK : ms_fail(task, MODSEL_ERROR_USAGE, "%s is missing", what);
}

static ms_status add_model(ms_task *task, void *state)
{
    const addition *a = state;
    MS_TRY(require(task, a->text, "the model's text"));
    return ms_sources_add(task, a->text, &a->candidates->arena, &a->candidates->sources);
}

static ms_status add_file(ms_task *task, void *state)
{
    const addition *a = state;
    MS_TRY(require(task, a->text, "the path of the file of models"));
    return ms_sources_add_file(task, a->text, &a->candidates->arena, &a->candidates->sources);
}

static ms_status add_imported(ms_task *task, void *state)
{
    const addition *a = state;
    MS_TRY(require(task, a->text, "the formula"));
    MS_TRY(require(task, a->dialect, "the formula's dialect"));
    return ms_sources_import(task, a->name, a->dialect, a->text, &a->candidates->arena,
                             &a->candidates->sources);
}

static ms_status add_learner(ms_task *task, void *state)
{
    const addition *a = state;
    MS_TRY(require(task, a->name && *a->name, "the learner's name"));
    MS_TRY(require(task, a->callback.learn, "the learner's function"));
    if (!isfinite(a->callback.vc) || a->callback.vc < 0)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "the VC dimension of '%s' must be a positive number, or 0 if not known",
                       a->name);
    ms_arena *arena = &a->candidates->arena;
    ms_source source = {.name = ms_arena_printf(arena, "%s", a->name),
                        .callback = ms_arena_copy(arena, &a->callback, 1, sizeof a->callback)};
    MS_NEED(task, source.name && source.callback);
    MS_PUSH(task, arena, &a->candidates->sources, source);
    return MODSEL_OK;
}

/* A call that fails adds nothing. */
static modsel_status add(modsel_context *context, ms_status (*body)(ms_task *, void *), addition a)
{
    size_t before = a.candidates->sources.count;
    modsel_status status = ms_context_call(context, body, &a);
    if (status != MODSEL_OK)
        a.candidates->sources.count = before;
    return status;
}

modsel_status modsel_candidates_add(modsel_context *context, modsel_candidates *candidates,
                                    const char *model)
{
    return add(context, add_model, (addition){.candidates = candidates, .text = model});
}

modsel_status modsel_candidates_add_file(modsel_context *context, modsel_candidates *candidates,
                                         const char *path)
{
    return add(context, add_file, (addition){.candidates = candidates, .text = path});
}

modsel_status modsel_candidates_import(modsel_context *context, modsel_candidates *candidates,
                                       const char *name, const char *dialect, const char *formula)
{
    return add(context, add_imported, (addition){candidates, formula, name, dialect, {0}});
}

modsel_status modsel_candidates_add_learner(modsel_context *context, modsel_candidates *candidates,
                                            const char *name, modsel_learner_fn learner, void *user,
                                            double vc)
{
    return add(context, add_learner, (addition){candidates, NULL, name, NULL, {learner, user, vc}});
}

void modsel_candidates_allow_external(modsel_candidates *candidates, modsel_learner_fn run)
{
    candidates->run_external = run;
}
