#include "resample/cross_validate.h"

#include "base/parallel.h"
#include "base/random.h"
#include "expr/evaluate.h"
#include "resample/labels.h"
#include "resample/splits.h"

typedef struct fold_loop {
    const ms_request *request;
    bool needs_split;
    ms_status (*visit)(ms_task *task, const ms_fold *fold, ms_arena *arena, void *state);
    void *state;
} fold_loop;

static ms_status visit_fold(const ms_worker *worker, size_t item, void *state)
{
    const fold_loop *loop = state;
    const ms_request *outer = loop->request;
    const ms_split *split = outer->split;
    const uint64_t number = item;
    MS_SCRATCH(scratch);
    ms_fold fold = {
        .repeat = item / split->fold_count,
        .index = item % split->fold_count,
        .request = {.data = outer->data, .stream = ms_hash(outer->stream, &number, sizeof number)}};
    MS_TRY(ms_split_rows(worker->task, split, fold.repeat, fold.index, &scratch, &fold.request.rows,
                         &fold.held_out));
    MS_TRY(ms_data_impute(worker->task, fold.request.rows, &scratch, &fold.request.data));
    if (loop->needs_split)
        MS_TRY(ms_split_inner(worker->task, outer->data, split, fold.repeat, fold.index,
                              fold.request.rows, &scratch, &fold.request.split));
    return loop->visit(worker->task, &fold, worker->arena, loop->state);
}

ms_status ms_folds_visit(ms_task *task, const ms_request *request, bool needs_split,
                         ms_status (*visit)(ms_task *task, const ms_fold *fold, ms_arena *arena,
                                            void *state),
                         void *state, ms_arena *arena)
{
    fold_loop loop = {request, needs_split, visit, state};
    size_t count = request->split->fold_count * request->split->repeat_count;
    return ms_parallel_for(task, &(ms_loop){.count = count,
                                            .body = visit_fold,
                                            .state = &loop,
                                            .arena = arena,
                                            .stage = "cross-validating"});
}

ms_status ms_fold_predict(ms_task *task, const ms_split *split, const ms_fold *fold,
                          const ms_metric *metric, const ms_fit *fit, double *predictions)
{
    MS_SCRATCH(scratch);
    double *means;
    MS_ALLOC(task, &scratch, means, fold->held_out.count);
    MS_TRY(ms_metric_predict(task, metric, fit, fold->request.data, fold->held_out, means));
    /* Positions follow directly for a range of rows, and otherwise from a branch-free scan. */
    const size_t count = fold->held_out.count, start = fold->repeat * split->rows.count;
    uint32_t *positions;
    MS_ALLOC(task, &scratch, positions, count);
    for (size_t i = 0; !split->rows.index && i < count; i++)
        positions[i] = (uint32_t)(ms_rows_at(fold->held_out, i) - split->rows.first);
    for (uint32_t position = 0, next = 0; split->rows.index && next < count; position++) {
        positions[next] = position;
        next += split->fold_of[start + position] == (int32_t)fold->index;
    }
    for (size_t i = 0; i < count; i++)
        predictions[start + positions[i]] = means[i];
    return MODSEL_OK;
}

/* Finds the position, among the split's rows, of the first level that is absent from some fold's
 * training rows, or SIZE_MAX. */
static ms_status find_unseen_level(ms_task *task, ms_expr factor, const ms_data *data,
                                   const ms_split *split, size_t *position)
{
    MS_SCRATCH(scratch);
    size_t rows = split->rows.count;
    double *values;
    size_t *trained_in; /* for each level, the last repeat (from 1) whose folds all train on it */
    ms_labels levels;
    MS_ALLOC(task, &scratch, values, rows);
    MS_TRY(ms_expr_evaluate(task, factor, NULL, data->table, split->rows, values));
    MS_TRY(ms_labels_find(task, values, ms_rows_all(rows), &scratch, &levels));
    MS_ALLOC(task, &scratch, trained_in, levels.count);
    *position = SIZE_MAX;
    for (size_t repeat = 0; repeat < split->repeat_count && *position == SIZE_MAX; repeat++) {
        const int32_t *fold_of = split->fold_of + repeat * rows;
        for (size_t i = 0; i < rows; i++)
            if (fold_of[i] < 0 ||
                (!split->forward && fold_of[i] != fold_of[levels.first[levels.of[i]]]))
                trained_in[levels.of[i]] = repeat + 1;
        for (size_t level = levels.count; level-- > 0;)
            if (trained_in[level] != repeat + 1)
                *position = levels.first[level];
    }
    return MODSEL_OK;
}

ms_status ms_warn_unseen_class(ms_task *task, const ms_data *data, size_t row, ms_arena *arena,
                               ms_warnings *warnings)
{
    return ms_warn(task, arena, warnings, "unseen_class",
                   "the class '%s' is held out in row %zu but absent from the training rows, so it "
                   "gets probability 0 and the largest loss; merge rare classes",
                   data->table->columns[data->response].levels[(size_t)data->y[row]],
                   ms_table_row_number(data->table, row));
}

ms_status ms_warn_unseen_levels(ms_task *task, const ms_learner *learner, const ms_data *data,
                                const ms_split *split, ms_arena *arena, ms_warnings *warnings)
{
    const ms_node response = {.op = MS_OP_VARIABLE, .index = (uint32_t)data->response};
    size_t lacking = SIZE_MAX;
    if (ms_data_class_count(data) > 0)
        MS_TRY(find_unseen_level(task, (ms_expr){&response, 1}, data, split, &lacking));
    if (lacking != SIZE_MAX)
        MS_TRY(ms_warn_unseen_class(task, data, ms_rows_at(split->rows, lacking), arena, warnings));
    const ms_terms *terms = learner->terms;
    const ms_formula *formula = learner->formula;
    const char *name = NULL;
    size_t position = SIZE_MAX;
    for (size_t term = 0; terms && term < terms->count; term++) {
        for (size_t at = 0; at < terms->items[term].atom_count && position == SIZE_MAX; at++) {
            const ms_atom *atom = &terms->items[term].atoms[at];
            name = atom->text;
            if (atom->kind == MS_ATOM_FACTOR)
                MS_TRY(find_unseen_level(task, atom->value, data, split, &position));
        }
    }
    for (size_t j = 0; formula && j < formula->parameter_count && position == SIZE_MAX; j++) {
        if (!formula->parameters[j].is_grouped)
            continue;
        const ms_node group = {MS_OP_VARIABLE, (uint32_t)formula->parameters[j].group, 0};
        name = data->table->columns[group.index].name;
        MS_TRY(find_unseen_level(task, (ms_expr){&group, 1}, data, split, &position));
    }
    if (position == SIZE_MAX)
        return MODSEL_OK;
    return ms_warn(task, arena, warnings, "unseen_level",
                   "a training fold lacks the level of %s in row %zu, which is predicted as the "
                   "mean of the levels",
                   name, ms_table_row_number(data->table, ms_rows_at(split->rows, position)));
}

typedef struct validation {
    const ms_learner *learner;
    const ms_split *split;
    const ms_metric *metric;
    const ms_fit *warm;
    double *predictions;
    const char **failures; /* for each fold of each repeat */
    atomic_size_t failed_fold;
    atomic_size_t unconverged_count;
} validation;

static ms_status fit_and_predict(ms_task *task, const ms_fold *fold, ms_arena *arena, void *state)
{
    validation *work = state;
    size_t item = fold->repeat * work->split->fold_count + fold->index;
    if (item > work->failed_fold) /* Only the first failure is reported, and it always runs. */
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_request request = fold->request;
    request.warm = work->warm;
    ms_fit fit = ms_fit_blank(request.rows.count);
    MS_TRY(ms_learner_fit(work->learner, task, &request, &scratch, &fit));
    work->unconverged_count += fit.status == MS_FIT_NOT_CONVERGED;
    if (ms_fit_usable(&fit) && fit.predictor) {
        ms_status status =
            ms_fold_predict(task, work->split, fold, work->metric, &fit, work->predictions);
        if (status != MODSEL_ERROR_MODEL)
            return status;
        fit.message = task->message;
    }
    work->failed_fold = item;
    MS_NEED(task, work->failures[item] = ms_arena_printf(
                      arena, "%s", fit.message ? fit.message : "it gave no predictions"));
    return MODSEL_OK;
}

ms_status ms_cross_validate(ms_task *task, const ms_learner *learner, const ms_request *request,
                            const ms_fit *fit, ms_arena *arena, ms_warnings *warnings,
                            ms_assessment *assessment)
{
    const ms_split *split = request->split;
    if (!split)
        return ms_assessment_refuse(task, arena, assessment,
                                    "there are no folds; use --folds 2 or more");
    MS_SCRATCH(scratch);
    size_t fold_count = split->fold_count * split->repeat_count;
    validation work = {.learner = learner,
                       .split = split,
                       .warm = fit && ms_fit_usable(fit) ? fit : NULL,
                       .failed_fold = SIZE_MAX};
    MS_ALLOC(task, &scratch, work.predictions, split->rows.count * split->repeat_count);
    MS_ALLOC(task, &scratch, work.failures, fold_count);
    MS_TRY(ms_metric_choose(task, request->data, &work.metric));
    bool done = false;
    /* The shortcut shares one design among the folds, but each fills the gaps in its own way. */
    if (learner->ops->cross_predict && work.warm && !request->data->has_gaps &&
        work.metric->kind != MS_METRIC_LOGLOSS)
        MS_TRY(learner->ops->cross_predict(learner, task, request, fit, work.predictions, &done));
    if (!done)
        MS_TRY(
            ms_folds_visit(task, request, learner->needs_split, fit_and_predict, &work, &scratch));
    for (size_t item = 0; item < fold_count; item++)
        if (work.failures[item])
            return ms_assessment_refuse(task, arena, assessment, "fold %zu failed: %s",
                                        item % split->fold_count + 1, work.failures[item]);
    if (warnings) {
        MS_TRY(ms_warn_unseen_levels(task, learner, request->data, split, arena, warnings));
        if (work.unconverged_count > 0)
            MS_TRY(ms_warn(task, arena, warnings, "fold_not_converged",
                           "the fit did not converge in %zu of %zu folds",
                           (size_t)work.unconverged_count, fold_count));
    }
    return ms_assess_split(task, work.metric, task->options->aggregate, request->data, split,
                           work.predictions, arena, assessment);
}
