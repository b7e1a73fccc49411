#include "search/discover/refit.h"

#include "base/work.h"
#include "language/description.h"
#include "search/discover/snap.h"

#include <math.h>
#include <string.h>

/* A start must lower nll by this much to count as another optimum of a tree. */
static const double NEW_OPTIMUM = 0.01;
/* What a node is taken to cost, in nats, once the constants have been snapped. */
static const double SNAPPED_NODE_LENGTH = 1;

typedef struct batch {
    const ms_discovery *problem;
    const ms_draft *drafts;
    ms_archive *archive;
} batch;

typedef struct outcome {
    ms_fitted_draft fitted;
    uint64_t proposed_key; /* of the tree before it was simplified */
} outcome;

static ms_status refit(const ms_tree_scorer *scorer, ms_task *task, ms_fitted_draft *fitted)
{
    double values[MS_DRAFT_MAX_PARAMETERS];
    size_t count = ms_draft_values(&fitted->draft, values);
    MS_TRY(
        ms_formula_refit(scorer, task, ms_draft_expr(&fitted->draft), count, values, &fitted->fit));
    ms_draft_set_values(&fitted->draft, values);
    return MODSEL_OK;
}

ms_status ms_draft_is_new(const ms_discovery *problem, ms_task *task, const ms_archive *archive,
                          const ms_draft *draft, bool *is_new)
{
    double least = ms_archive_tried(archive, ms_draft_key(draft));
    double values[MS_DRAFT_MAX_PARAMETERS];
    size_t count = ms_draft_values(draft, values);
    *is_new = isnan(least);
    if (*is_new || count == 0)
        return MODSEL_OK;
    ms_formula_score start;
    MS_TRY(
        ms_formula_score_at(&problem->scorer, task, ms_draft_expr(draft), count, values, &start));
    *is_new = start.nll < least - NEW_OPTIMUM;
    return MODSEL_OK;
}

static ms_status simplify(const ms_discovery *problem, ms_task *task, ms_draft *draft)
{
    MS_SCRATCH(scratch);
    double values[MS_DRAFT_MAX_PARAMETERS];
    ms_valued_expr given = {ms_draft_expr(draft), ms_draft_values(draft, values), values};
    ms_valued_expr simplified;
    MS_TRY(ms_simplify(task, &problem->simplifier, given, &scratch, &simplified));
    ms_draft shorter = ms_draft_of(simplified.expr, simplified.values);
    /* A constant in disguise, such as x - x, is judged as what it is. */
    if (ms_discovery_allows(problem, &shorter) || ms_structure_of(simplified.expr).variables == 0)
        *draft = shorter;
    return MODSEL_OK;
}

static ms_status fit_one(ms_task *task, size_t item, void *state, ms_text *bytes)
{
    const batch *b = state;
    outcome made = {{b->drafts[item], {.score = INFINITY, .nll = INFINITY}, false},
                    ms_draft_key(&b->drafts[item])};
    ms_draft *draft = &made.fitted.draft;
    MS_TRY(simplify(b->problem, task, draft));
    bool is_wanted = ms_discovery_allows(b->problem, draft);
    if (is_wanted)
        MS_TRY(ms_draft_is_new(b->problem, task, b->archive, draft, &is_wanted));
    if (is_wanted)
        MS_TRY(refit(&b->problem->scorer, task, &made.fitted));
    MS_TRY(ms_discovery_refuse_singular(b->problem, task, draft, &made.fitted.fit.score));
    ms_text_append(bytes, &made, sizeof made);
    return ms_task_poll(task);
}

static ms_status enter(ms_task *task, size_t item, void *state, const void *bytes, size_t size)
{
    (void)item;
    ms_archive *archive = ((const batch *)state)->archive;
    outcome made;
    memcpy(&made, bytes, size);
    uint64_t key = ms_draft_key(&made.fitted.draft);
    MS_TRY(ms_archive_record(archive, task, (ms_tried_tree){key, made.fitted.fit.nll}));
    MS_TRY(ms_archive_record(archive, task,
                             (ms_tried_tree){made.proposed_key, ms_archive_tried(archive, key)}));
    return ms_archive_add(archive, task, &made.fitted);
}

ms_status ms_refit_drafts(const ms_discovery *problem, ms_task *task, const ms_draft *drafts,
                          size_t count, ms_archive *archive)
{
    batch b = {problem, drafts, archive};
    return ms_work_run(task, &(ms_work){count, fit_one, enter, &b, "fitting formulas", 0});
}

static ms_status refit_snapped(ms_task *task, void *state, ms_valued_expr tree, double *values,
                               double *length)
{
    const ms_discovery *problem = ((const batch *)state)->problem;
    ms_fitted_draft fitted = {ms_draft_of(tree.expr, tree.values), {.score = INFINITY}, true};
    for (size_t j = 0; j < tree.parameter_count; j++)
        values[j] = tree.values[j];
    if (ms_discovery_allows(problem, &fitted.draft))
        MS_TRY(ms_formula_refit(&problem->scorer, task, tree.expr, tree.parameter_count, values,
                                &fitted.fit));
    *length = fitted.fit.score;
    return ms_task_poll(task);
}

static ms_status snap_one(ms_task *task, size_t item, void *state, ms_text *bytes)
{
    const batch *b = state;
    const ms_discovery *problem = b->problem;
    const ms_draft *draft = &b->drafts[item];
    MS_SCRATCH(scratch);
    double values[MS_DRAFT_MAX_PARAMETERS];
    ms_valued_expr tree = {ms_draft_expr(draft), ms_draft_values(draft, values), values};
    outcome made = {.fitted.is_snapped = true};
    ms_formula_score *fit = &made.fitted.fit;
    MS_TRY(
        ms_formula_score_at(&problem->scorer, task, tree.expr, tree.parameter_count, values, fit));
    const ms_snap_scorer scorer = {refit_snapped, state, problem->simplifier};
    MS_TRY(ms_snap(task, &scorer, &scratch, &tree, &fit->score));
    made.fitted.draft = ms_draft_of(tree.expr, tree.values);
    made.proposed_key = ms_draft_key(&made.fitted.draft);
    size_t count = ms_draft_values(&made.fitted.draft, values);
    MS_TRY(ms_formula_score_at(&problem->scorer, task, ms_draft_expr(&made.fitted.draft), count,
                               values, fit));
    MS_TRY(ms_discovery_refuse_singular(problem, task, &made.fitted.draft, &fit->score));
    ms_text_append(bytes, &made, sizeof made);
    return MODSEL_OK;
}

static double snapped_length(const ms_fitted_draft *fitted)
{
    return fitted->fit.nll + SNAPPED_NODE_LENGTH * (double)fitted->draft.size;
}

/* A formula with many precise constants has a long description, but the most to gain. */
static bool is_promising(const ms_archive *archive, size_t index, size_t count)
{
    size_t better = 0;
    for (size_t i = 0; i < archive->count && better < count; i++)
        better += snapped_length(&archive->items[i]) < snapped_length(&archive->items[index]);
    return index < count || better < count;
}

ms_status ms_snap_leaders(const ms_discovery *problem, ms_task *task, size_t count,
                          ms_archive *archive)
{
    MS_SCRATCH(scratch);
    MS_LIST(ms_draft) drafts = {0};
    for (size_t i = 0; i < archive->count; i++) {
        ms_fitted_draft *fitted = &archive->items[i];
        if (fitted->is_snapped || !is_promising(archive, i, count))
            continue;
        fitted->is_snapped = true;
        if (ms_draft_values(&fitted->draft, NULL) > 0)
            MS_PUSH(task, &scratch, &drafts, fitted->draft);
    }
    batch b = {problem, drafts.items, archive};
    return ms_work_run(task,
                       &(ms_work){drafts.count, snap_one, enter, &b, "rounding constants", 0});
}
