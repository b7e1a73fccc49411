/* Chooses the criteria that a run computes, and the one that ranks the models. */
#include "select/comparison.h"

#include "base/text.h"
#include "score/criteria.h"
#include "search/linear/term_search.h"

#include <string.h>

typedef MS_LIST(const ms_criterion *) criterion_list;

static size_t index_of(const criterion_list *list, const ms_criterion *criterion)
{
    size_t index = 0;
    while (index < list->count && list->items[index] != criterion)
        index++;
    return index;
}

static ms_status include(ms_task *task, ms_arena *arena, criterion_list *list,
                         const ms_criterion *criterion)
{
    if (index_of(list, criterion) == list->count)
        MS_PUSH(task, arena, list, criterion);
    return MODSEL_OK;
}

static ms_status find_criterion(ms_task *task, const char *option, const char *name,
                                const ms_criterion **criterion)
{
    *criterion = ms_criterion_find(name);
    if (*criterion)
        return MODSEL_OK;
    MS_TEXT(known);
    for (size_t i = 0; ms_criterion_at(i); i++)
        ms_text_printf(&known, " %s", ms_criterion_at(i)->name);
    return ms_fail(task, MODSEL_ERROR_USAGE, "%s: '%s' is not a criterion; they are%s", option,
                   name, ms_text_string(&known));
}

/* Without --by, the default follows the goal: held-out error for prediction, and otherwise a
 * consistent criterion, which is EBIC or MDL where the search space is large. */
static ms_status choose_ranking_criterion(ms_task *task, const ms_comparison *comparison,
                                          ms_arena *arena, ms_warnings *notes,
                                          const ms_criterion **by)
{
    const ms_options *options = task->options;
    bool validates = comparison->parts && comparison->parts->validation.count > 0;
    bool predicts = options->goal == MS_GOAL_UNSET ? comparison->candidates->goal_is_prediction
                                                   : options->goal == MS_GOAL_PREDICT;
    bool lacks_folds = options->folds == 1 && !comparison->candidates->needs_no_folds;
    bool grouped = comparison->request.data->groups;
    bool incomparable = comparison->request.data->mix.incomparable;
    size_t rows = comparison->request.rows.count; /* A study has no rows yet. */
    bool is_high_dimensional =
        rows > 0 && ms_is_wide(comparison->candidates->searched_columns, rows);
    if (options->by) {
        MS_TRY(find_criterion(task, "--by", options->by, by));
    } else if (validates) {
        *by = &ms_criterion_validation;
    } else if ((predicts || grouped || incomparable) && lacks_folds) {
        *by = grouped || incomparable ? &ms_criterion_loo
              : is_high_dimensional   ? &ms_criterion_ebic
                                      : &ms_criterion_aicc;
        MS_TRY(ms_warn(task, arena, notes, "no_folds",
                       "--folds 1 leaves nothing to cross-validate on, so %s ranks", (*by)->name));
    } else if (predicts || grouped || incomparable) {
        /* Grouped data need cv for any goal: other criteria treat the rows as independent. */
        *by = &ms_criterion_cv;
    } else if (is_high_dimensional) {
        *by = &ms_criterion_ebic;
    } else {
        *by = comparison->candidates->shapes_searched ? &ms_criterion_mdl : &ms_criterion_bic;
    }

    if ((*by)->never_ranks)
        return ms_fail(task, MODSEL_ERROR_USAGE, "%s never ranks: %s; add it to --criteria instead",
                       (*by)->name, (*by)->never_ranks);
    if (((*by)->needs & MS_NEEDS_PARTS) && !validates)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--by validation needs a --holdout of three parts, such as 70,20,10");
    if (ms_criterion_has(*by, MS_CROSS_VALIDATES) && lacks_folds)
        return ms_fail(task, MODSEL_ERROR_USAGE, "--by cv needs --folds of 2 or more");
    return MODSEL_OK;
}

static ms_status include_named(ms_task *task, ms_arena *arena, criterion_list *list,
                               const char *name)
{
    const ms_criterion *criterion;
    if (strcmp(name, "all") != 0) {
        MS_TRY(find_criterion(task, "--criteria", name, &criterion));
        return include(task, arena, list, criterion);
    }
    for (size_t i = 0; (criterion = ms_criterion_at(i)); i++)
        if (!(criterion->needs & MS_NEEDS_PARTS))
            MS_TRY(include(task, arena, list, criterion));
    return MODSEL_OK;
}

/* Notes which held-out scores are optimistic because the tool that found an imported formula may
 * have seen the held-out rows. Those of --test and --train-column were set apart by the user. */
static ms_status note_imports(ms_task *task, const ms_comparison *comparison, ms_arena *arena,
                              ms_warnings *notes)
{
    if (!ms_imports_may_leak(comparison->candidates, task->options))
        return MODSEL_OK;
    MS_TEXT(names);
    for (size_t c = 0; c < comparison->criterion_count; c++) {
        const ms_criterion *criterion = comparison->criteria[c];
        bool optimistic = criterion->needs & MS_NEEDS_PARTS ? !comparison->request.data->trains
                                                            : ms_criterion_holds_out(criterion);
        if (optimistic)
            ms_text_printf(&names, "%s%s", names.size ? ", " : "", criterion->name);
    }
    MS_TRY(ms_text_finish(&names, task));
    if (names.size == 0)
        return MODSEL_OK;
    return ms_warn(task, arena, notes, "shape_saw_all_rows",
                   "the shape of an imported formula may have seen the held-out rows, which makes "
                   "its %s optimistic; give --formulas-unseen if it saw none of them",
                   ms_text_string(&names));
}

ms_status ms_comparison_choose_criteria(ms_comparison *comparison, ms_task *task, ms_arena *arena,
                                        ms_warnings *notes)
{
    static const char *const DEFAULTS[] = {"aic", "aicc", "bic", "mdl"};
    const ms_names *named = &task->options->criteria;
    criterion_list list = {0};
    for (size_t i = 0; i < (named->count ? named->count : MS_COUNT_OF(DEFAULTS)); i++)
        MS_TRY(include_named(task, arena, &list, named->count ? named->items[i] : DEFAULTS[i]));

    const ms_criterion *by = NULL;
    MS_TRY(choose_ranking_criterion(task, comparison, arena, notes, &by));
    MS_TRY(include(task, arena, &list, by));
    if (comparison->parts && comparison->parts->validation.count > 0)
        MS_TRY(include(task, arena, &list, &ms_criterion_validation));
    if (comparison->parts && comparison->parts->test.count > 0)
        MS_TRY(include(task, arena, &list, &ms_criterion_test));
    comparison->criteria = list.items;
    comparison->criterion_count = list.count;
    comparison->by = index_of(&list, by);

    if (task->options->rule == MS_RULE_1SE && by->scale != MS_SCALE_LOSS)
        MS_TRY(ms_warn(task, arena, notes, "rule_unused",
                       "--rule 1se chooses among candidates only when cv, loo or validation ranks; "
                       "here %s does",
                       by->name));
    MS_TRY(note_imports(task, comparison, arena, notes));
    return ms_metric_choose(task, comparison->request.data, &comparison->metric);
}

bool ms_comparison_needs(const ms_comparison *comparison, unsigned need)
{
    for (size_t c = 0; c < comparison->criterion_count; c++)
        if (comparison->criteria[c]->needs & need)
            return true;
    return false;
}
