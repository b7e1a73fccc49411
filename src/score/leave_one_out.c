#include "score/leave_one_out.h"

#include "base/parallel.h"
#include "base/random.h"

#include <math.h>

enum {
    MAX_REFITS = 20000,         /* Beyond this, k-fold cross-validation is the practical choice. */
    MAX_TUNINGS = 500,          /* Each tuning fits a whole path in every inner fold. */
    MAX_ROWS_TO_RESMEAR = 1000, /* With more, one row barely moves Duan's smearing estimate. */
    MAX_ROWS_NAMED = 10         /* in a message */
};

/* For a leverage h closer to 1 than this, r/(1 - h) loses too many digits, so the row is
 * refitted. */
static const double MIN_LEVERAGE_GAP = 1e-6;
/* A leverage of 1 is computed to within the first; the rows within the second are named with it. */
static const double ROUNDING_GAP = 1e-12, NAMED_GAP = 1e-10;

typedef struct refit_job {
    const ms_scoring *scoring;
    ms_leave_one_out *result;
    const double *leverages;         /* NULL with groups, or where the learner has none */
    const double *learner_residuals; /* NULL unless the learner offers them and they are needed */
    const ms_groups *groups;         /* NULL where single rows are left out */
    ms_split left_out;               /* a fold for each unit, where the refits need inner folds */
    const uint32_t *units;           /* to refit: groups, or positions among the request's rows */
    bool *is_singleton;    /* at each unit's first position: no other unit has one of its levels */
    bool *unit_leverage;   /* for each refit: whether the rows left out have a leverage of 1 */
    const char **failures; /* for each refit */
    atomic_size_t failed_item;
} refit_job;

ms_rows ms_left_out_positions(const ms_groups *groups, size_t unit)
{
    if (!groups)
        return (ms_rows){NULL, unit, 1};
    return (ms_rows){groups->places + groups->starts[unit], 0,
                     groups->starts[unit + 1] - groups->starts[unit]};
}

static size_t first_position(const refit_job *work, size_t unit)
{
    return ms_rows_at(ms_left_out_positions(work->groups, unit), 0);
}

/* A penalty tuned on all the rows has seen the row left out. The optimistic score that results may
 * be shown with a warning, but must not rank. */
static bool tunes_again(const ms_scoring *scoring)
{
    return scoring->left_out_ranks && scoring->fit->shrunken && scoring->fit->picked_on_data;
}

static double transformed_response(const ms_scoring *scoring, size_t row)
{
    double g;
    ms_transform_apply(&scoring->learner->transform, 1, &scoring->request->data->y[row], &g);
    return g;
}

static ms_status predict_transformed(ms_task *task, const ms_predictor *predictor,
                                     const ms_data *data, ms_rows rows, double *means)
{
    ms_predictor untransformed = *predictor;
    untransformed.transform = (ms_transform){0};
    untransformed.smearing = 0;
    return ms_predict_for_scoring(task, &untransformed, data, rows, means);
}

/* A negative penalty gives leverages above 1. */
static double leverage_gap(const refit_job *work, size_t position)
{
    return work->leverages ? fabs(1 - work->leverages[position]) : 1;
}

static bool needs_refit(const refit_job *work, size_t position)
{
    if (work->is_singleton[position])
        return true;
    if (work->learner_residuals)
        return isnan(work->learner_residuals[position]);
    return !(leverage_gap(work, position) > MIN_LEVERAGE_GAP);
}

/* Rounding cannot tell a leverage of 1 from that of a far outlier, but the rank without the row
 * can. */
static bool has_unit_leverage(const refit_job *work, size_t position, const ms_fit *without)
{
    const ms_fit *fit = work->scoring->fit;
    if (work->leverages && !needs_refit(work, position))
        return false;
    if (!fit->shrunken && without->df < fit->df - 0.5)
        return true;
    bool rank_decides =
        fit->predictor->kind == MS_PREDICTOR_LINEAR && !fit->shrunken && ms_fit_usable(without);
    return !rank_decides && leverage_gap(work, position) < ROUNDING_GAP;
}

static ms_status refit_without(const ms_worker *worker, size_t item, void *state)
{
    refit_job *work = state;
    if (item > work->failed_item)
        return MODSEL_OK;
    ms_task *task = worker->task;
    const ms_scoring *scoring = work->scoring;
    ms_rows rows = scoring->request->rows;
    const ms_rows out = ms_left_out_positions(work->groups, work->units[item]);
    const uint64_t position = ms_rows_at(out, 0);
    MS_SCRATCH(scratch);
    uint32_t *others, *held;
    MS_ALLOC(task, &scratch, others, rows.count - out.count);
    MS_ALLOC(task, &scratch, held, out.count);
    for (size_t i = 0, found = 0; i < rows.count; i++) {
        if (found < out.count && ms_rows_at(out, found) == i)
            held[found++] = (uint32_t)ms_rows_at(rows, i);
        else
            others[i - found] = (uint32_t)ms_rows_at(rows, i);
    }
    ms_request request = {.data = scoring->request->data,
                          .rows = {others, 0, rows.count - out.count},
                          .warm = scoring->fit,
                          .keep_choices = !tunes_again(scoring),
                          .trust_search = true,
                          .stream = ms_hash(scoring->request->stream, &position, sizeof position)};
    MS_TRY(ms_data_impute(task, request.rows, &scratch, &request.data));
    if (work->left_out.fold_of)
        MS_TRY(ms_split_inner(task, request.data, &work->left_out, 0,
                              (size_t)work->left_out.fold_of[position], request.rows, &scratch,
                              &request.split));
    ms_fit fit = ms_fit_blank(request.rows.count);
    MS_TRY(ms_learner_fit(scoring->learner, task, &request, &scratch, &fit));
    work->unit_leverage[item] = has_unit_leverage(work, position, &fit);
    if (work->unit_leverage[item] || !ms_fit_usable(&fit)) {
        work->failed_item = item;
        MS_NEED(task, work->failures[item] =
                          ms_arena_printf(worker->arena, "%s", fit.message ? fit.message : ""));
        return MODSEL_OK;
    }
    double *means;
    MS_ALLOC(task, &scratch, means, out.count);
    MS_TRY(predict_transformed(task, fit.predictor, request.data, (ms_rows){held, 0, out.count},
                               means));
    for (size_t i = 0; i < out.count; i++) {
        work->result->residuals[ms_rows_at(out, i)] =
            transformed_response(scoring, held[i]) - means[i];
        ms_transform_invert(&fit.predictor->transform, fit.predictor->smearing, 1, &means[i]);
        work->result->predictions[ms_rows_at(out, i)] = means[i];
    }
    return MODSEL_OK;
}

static ms_status refuse_leverage(ms_task *task, ms_scoring *scoring, const refit_job *work,
                                 size_t found)
{
    const ms_request *request = scoring->request;
    MS_TEXT(names);
    for (size_t i = found; i < request->rows.count; i++) {
        if (i != found && !(leverage_gap(work, i) < NAMED_GAP))
            continue;
        if (ms_text_next_item(&names, MAX_ROWS_NAMED))
            ms_text_printf(&names, "%zu",
                           ms_table_row_number(request->data->table, ms_rows_at(request->rows, i)));
    }
    MS_TRY(ms_text_end_list(&names, task, MAX_ROWS_NAMED));
    size_t count = names.item_count;
    const char *fact =
        ms_arena_printf(scoring->arena, "%s %s %s a leverage of 1, so no other %s can predict %s",
                        count > 1      ? "rows"
                        : work->groups ? "the group of row"
                                       : "row",
                        ms_text_string(&names), count > 1 ? "have" : "has",
                        work->groups ? "group" : "row", count > 1 ? "them" : "it");
    MS_NEED(task, fact);
    MS_NEED(task, work->result->unavailable = ms_arena_printf(
                      scoring->arena, "%s; simplify the model, or use another criterion", fact));
    return ms_warn(task, scoring->arena, &scoring->warnings, "leverage_one", "%s", fact);
}

static ms_status refit(ms_task *task, ms_scoring *scoring, refit_job *work, size_t count)
{
    if (count == 0)
        return MODSEL_OK;
    const ms_request *request = scoring->request;
    MS_SCRATCH(scratch);
    MS_ALLOC(task, &scratch, work->unit_leverage, count);
    MS_ALLOC(task, &scratch, work->failures, count);
    work->failed_item = SIZE_MAX;
    MS_TRY(ms_parallel_for(task, &(ms_loop){.count = count,
                                            .body = refit_without,
                                            .state = work,
                                            .arena = &scratch,
                                            .stage = "leaving one out"}));
    for (size_t item = 0; item < count; item++) {
        size_t position = first_position(work, work->units[item]);
        if (work->unit_leverage[item])
            return refuse_leverage(task, scoring, work, position);
        if (!work->failures[item])
            continue;
        size_t row = ms_table_row_number(request->data->table, ms_rows_at(request->rows, position));
        MS_NEED(task, work->result->unavailable = ms_arena_printf(
                          scoring->arena, "the fit without %srow %zu failed: %s",
                          work->groups ? "the group of " : "", row, work->failures[item]));
        break;
    }
    return MODSEL_OK;
}

/* Asks the learner for leave-out residuals, for groups or where the leverages do not suffice. Its
 * formula is preferred to a refit, which would rescale a smoother's columns. */
static ms_status get_learner_residuals(ms_task *task, bool exact, ms_arena *arena, refit_job *work)
{
    const ms_scoring *scoring = work->scoring;
    const ms_learner *learner = scoring->learner;
    size_t rows = scoring->request->rows.count, position = 0;
    double *residuals;
    if (work->groups) {
        exact &= work->leverages != NULL;
        work->leverages = NULL;
        if (!exact)
            return MODSEL_OK;
        MS_ALLOC(task, arena, residuals, rows);
        work->learner_residuals = residuals;
        return learner->ops->group_left_out(learner, task, scoring->request, scoring->fit,
                                            residuals);
    }
    while (position < rows && !needs_refit(work, position))
        position++;
    if (position == rows || !learner->ops->left_out)
        return MODSEL_OK;
    MS_ALLOC(task, arena, residuals, rows);
    work->learner_residuals = residuals;
    return learner->ops->left_out(learner, task, scoring->request, scoring->fit, residuals);
}

ms_status ms_find_singleton_levels(ms_task *task, const ms_request *request, const ms_basis *basis,
                                   const ms_groups *groups, bool *is_singleton)
{
    const size_t rows = request->rows.count, unit_count = groups ? groups->count : rows;
    for (size_t f = 0; f < basis->factor_count; f++) {
        MS_SCRATCH(scratch);
        const ms_basis_factor *factor = &basis->factors[f];
        double *buffer;
        const double *values;
        MS_ALLOC(task, &scratch, buffer, rows);
        MS_TRY(ms_basis_values(task, factor->value, request->data->table, request->rows, buffer,
                               &values));
        size_t *owners; /* of each level: 0 for none yet, its one unit plus 1, or SIZE_MAX */
        MS_ALLOC(task, &scratch, owners, factor->level_count);
        for (size_t unit = 0; unit < unit_count; unit++) {
            const ms_rows positions = ms_left_out_positions(groups, unit);
            for (size_t i = 0; i < positions.count; i++) {
                double value = values[ms_rows_at(positions, i)];
                if (!isfinite(value))
                    continue;
                size_t *owner = &owners[ms_level_index(factor->levels, factor->level_count, value)];
                *owner = *owner == 0 || *owner == unit + 1 ? unit + 1 : SIZE_MAX;
            }
        }
        for (size_t level = 0; level < factor->level_count; level++)
            if (owners[level] != 0 && owners[level] != SIZE_MAX)
                is_singleton[ms_rows_at(ms_left_out_positions(groups, owners[level] - 1), 0)] =
                    true;
    }
    return MODSEL_OK;
}

/* The shortcut without refits: the leave-one-out residual is r/(1 - h), or the learner's. */
static ms_status use_leverages(ms_task *task, const refit_job *work)
{
    const ms_scoring *scoring = work->scoring;
    const ms_predictor *predictor = scoring->fit->predictor;
    ms_rows rows = scoring->request->rows;
    double *means = work->result->predictions;
    MS_TRY(predict_transformed(task, predictor, scoring->request->data, rows, means));
    for (size_t i = 0; i < rows.count; i++) {
        double g = transformed_response(scoring, ms_rows_at(rows, i));
        work->result->residuals[i] = work->learner_residuals
                                         ? work->learner_residuals[i]
                                         : (g - means[i]) / (1 - work->leverages[i]);
        means[i] = g - work->result->residuals[i];
    }
    ms_transform_invert(&predictor->transform, predictor->smearing, rows.count, means);
    return MODSEL_OK;
}

static ms_status compute(ms_task *task, ms_scoring *scoring, bool must_refit,
                         ms_leave_one_out *result)
{
    const ms_learner *learner = scoring->learner;
    size_t rows = scoring->request->rows.count, count = 0;
    MS_SCRATCH(scratch);
    const double *labels = scoring->request->data->groups;
    ms_groups groups = {.count = rows};
    if (labels)
        MS_TRY(ms_groups_find(task, labels, scoring->request->rows, &scratch, &groups));
    if (learner->opaque || groups.count < 2) {
        result->unavailable = learner->opaque
                                  ? "a model fitted elsewhere is not refitted for it; use cv"
                              : labels ? "it needs at least two groups"
                                       : "it needs at least two rows";
        return MODSEL_OK;
    }
    refit_job work = {.scoring = scoring, .result = result, .groups = labels ? &groups : NULL};
    bool exact = false;
    uint32_t *units;
    MS_ALLOC(task, &scratch, units, groups.count);
    MS_ALLOC(task, scoring->scratch, result->residuals, rows);
    MS_ALLOC(task, scoring->scratch, result->predictions, rows);
    if (tunes_again(scoring) && learner->needs_split && scoring->request->split)
        MS_TRY(ms_split_leave_one_out(task, scoring->request->data, scoring->request->rows,
                                      &scratch, &work.left_out));
    if (learner->ops->leverages && !tunes_again(scoring)) {
        double *leverages;
        MS_ALLOC(task, &scratch, leverages, rows);
        MS_TRY(learner->ops->leverages(learner, task, scoring->request, scoring->fit, leverages,
                                       &exact));
        work.leverages = isnan(leverages[0]) ? NULL : leverages;
    }
    /* A row left out moves the medians, and so the other rows of the design. */
    exact &= !scoring->request->data->has_gaps;
    MS_ALLOC(task, &scratch, work.is_singleton, rows);
    if (scoring->fit->shrunken)
        MS_TRY(ms_find_singleton_levels(task, scoring->request, &scoring->fit->predictor->basis,
                                        work.groups, work.is_singleton));
    MS_TRY(get_learner_residuals(task, exact, &scratch, &work));
    result->refitted = must_refit || !exact || !(work.leverages || work.learner_residuals);
    if (!result->refitted)
        MS_TRY(use_leverages(task, &work));

    /* Rows of leverage near 1 go first, since one failure makes the other refits needless. */
    for (size_t i = 0; i < groups.count; i++)
        if (needs_refit(&work, first_position(&work, i)))
            units[count++] = (uint32_t)i;
    for (size_t i = 0; i < groups.count && result->refitted; i++)
        if (!needs_refit(&work, first_position(&work, i)))
            units[count++] = (uint32_t)i;
    work.units = units;
    bool searches = scoring->fit->optima == MS_OPTIMA_SEVERAL;
    int limit = searches               ? MS_MAX_LEFT_OUT_SEARCHES
                : tunes_again(scoring) ? MAX_TUNINGS
                                       : MAX_REFITS;
    if (count <= (size_t)limit)
        return refit(task, scoring, &work, count);
    MS_NEED(task, result->unavailable = ms_arena_printf(
                      scoring->arena, "it would take %zu %s, and the limit is %d; use cv", count,
                      searches               ? "searches for the best of the formula's optima"
                      : tunes_again(scoring) ? "tunings"
                                             : "refits",
                      limit));
    return MODSEL_OK;
}

ms_status ms_leave_one_out_get(ms_task *task, ms_scoring *scoring, bool wants_predictions,
                               const ms_leave_one_out **result)
{
    bool must_refit = wants_predictions &&
                      ms_is_smeared(scoring->request->data, &scoring->learner->transform) &&
                      scoring->request->rows.count <= MAX_ROWS_TO_RESMEAR;
    const ms_leave_one_out *known = scoring->leave_one_out;
    if (!known || (must_refit && !known->refitted && !known->unavailable)) {
        MS_ALLOC(task, scoring->scratch, scoring->leave_one_out, 1);
        MS_TRY(compute(task, scoring, must_refit, scoring->leave_one_out));
    }
    *result = scoring->leave_one_out;
    if ((*result)->unavailable || !scoring->fit->picked_on_data || tunes_again(scoring))
        return MODSEL_OK;
    return ms_warn(task, scoring->arena, &scoring->warnings, "picked_on_data",
                   "press and loo keep the tuning and terms that all the rows chose, so they "
                   "are optimistic; cv chooses again in each fold");
}
