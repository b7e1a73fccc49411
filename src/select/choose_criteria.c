/* Which criteria a run computes, and which one ranks. */
#include "select/contest.h"

#include "base/text.h"
#include "score/criteria.h"
#include "search/linear/term_search.h"

#include <string.h>

typedef struct criterion_list {
    const ms_criterion **items;
    size_t count;
    size_t capacity;
} criterion_list;

static size_t place_of(const criterion_list *list, const ms_criterion *criterion)
{
    size_t place = 0;
    while (place < list->count && list->items[place] != criterion)
        place++;
    return place;
}

static ms_status include(ms_task *task, ms_arena *arena, criterion_list *list,
                         const ms_criterion *criterion)
{
    if (place_of(list, criterion) == list->count)
        MS_PUSH(task, arena, list, criterion);
    return MODSEL_OK;
}

static ms_status find(ms_task *task, const char *option, const char *name,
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

static ms_status find_ranking(ms_task *task, const ms_contest *contest, ms_arena *arena,
                              ms_warnings *notes, const ms_criterion **by)
{
    const ms_options *options = task->options;
    bool validates = contest->parts && contest->parts->validation.count > 0;
    bool predicts = options->goal == MS_GOAL_UNSET ? contest->field->aims_to_predict
                                                   : options->goal == MS_GOAL_PREDICT;
    bool lacks_folds = options->folds == 1 && !contest->field->needs_no_folds;
    bool grouped = contest->request.data->groups;
    size_t rows = contest->request.rows.count; /* a study has none yet */
    bool wide = rows > 0 && ms_is_wide(contest->field->searched_columns, rows);
    if (options->by) {
        MS_TRY(find(task, "--by", options->by, by));
    } else if (validates) {
        *by = &ms_criterion_validation;
    } else if ((predicts || grouped) && lacks_folds) {
        *by = grouped ? &ms_criterion_loo : wide ? &ms_criterion_ebic : &ms_criterion_aicc;
        MS_TRY(ms_warn(task, arena, notes, "no_folds",
                       "--folds 1 leaves nothing to cross-validate on, so %s ranks", (*by)->name));
    } else if (predicts || grouped) {
        /* Whatever the goal: the other criteria count each row of a group as fresh evidence. */
        *by = &ms_criterion_cv;
    } else if (wide) {
        *by = &ms_criterion_ebic;
    } else {
        *by = contest->field->shapes_searched ? &ms_criterion_mdl : &ms_criterion_bic;
    }

    if ((*by)->never_ranks)
        return ms_fail(task, MODSEL_ERROR_USAGE, "%s never ranks: %s; add it to --criteria instead",
                       (*by)->name,
                       *by == &ms_criterion_test ? "choosing by the test rows would spoil them"
                                                 : "it measures complexity, not merit");
    if (*by == &ms_criterion_validation && !validates)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--by validation needs a --holdout of three parts, such as 70,20,10");
    if (*by == &ms_criterion_cv && lacks_folds)
        return ms_fail(task, MODSEL_ERROR_USAGE, "--by cv needs --folds of 2 or more");
    return MODSEL_OK;
}

static ms_status include_named(ms_task *task, ms_arena *arena, criterion_list *list,
                               const char *name)
{
    const ms_criterion *criterion;
    if (strcmp(name, "all") != 0) {
        MS_TRY(find(task, "--criteria", name, &criterion));
        return include(task, arena, list, criterion);
    }
    for (size_t i = 0; (criterion = ms_criterion_at(i)); i++)
        if (!(criterion->needs & MS_NEEDS_PARTS))
            MS_TRY(include(task, arena, list, criterion));
    return MODSEL_OK;
}

/* Rows that this run holds out were not held out from the tool that found a formula. Those of
 * --test and --train-column are the exception, since the user set them apart. */
static ms_status note_imports(ms_task *task, const ms_contest *contest, ms_arena *arena,
                              ms_warnings *notes)
{
    if (!ms_field_may_have_seen_rows(contest->field, task->options))
        return MODSEL_OK;
    MS_TEXT(names);
    for (size_t c = 0; c < contest->criterion_count; c++) {
        const ms_criterion *criterion = contest->criteria[c];
        bool optimistic = criterion->needs & MS_NEEDS_PARTS ? !contest->request.data->trains
                                                            : criterion->scale == MS_SCALE_LOSS ||
                                                                  criterion == &ms_criterion_press;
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

ms_status ms_contest_choose_criteria(ms_contest *contest, ms_task *task, ms_arena *arena,
                                     ms_warnings *notes)
{
    static const char *const DEFAULTS[] = {"aic", "aicc", "bic", "mdl"};
    const ms_names *named = &task->options->criteria;
    criterion_list list = {0};
    for (size_t i = 0; i < (named->count ? named->count : MS_COUNT_OF(DEFAULTS)); i++)
        MS_TRY(include_named(task, arena, &list, named->count ? named->items[i] : DEFAULTS[i]));

    const ms_criterion *by = NULL;
    MS_TRY(find_ranking(task, contest, arena, notes, &by));
    MS_TRY(include(task, arena, &list, by));
    if (contest->parts && contest->parts->validation.count > 0)
        MS_TRY(include(task, arena, &list, &ms_criterion_validation));
    if (contest->parts && contest->parts->test.count > 0)
        MS_TRY(include(task, arena, &list, &ms_criterion_test));
    contest->criteria = list.items;
    contest->criterion_count = list.count;
    contest->by = place_of(&list, by);

    if (task->options->rule == MS_RULE_1SE && by->scale != MS_SCALE_LOSS)
        MS_TRY(ms_warn(task, arena, notes, "rule_unused",
                       "--rule 1se chooses among candidates only when cv, loo or validation ranks; "
                       "here %s does",
                       by->name));
    if (contest->request.data->groups && !ms_criterion_keeps_groups(by))
        MS_TRY(ms_warn(task, arena, notes, "groups_ignored",
                       "%s takes the rows of a group as independent, and so favours models that "
                       "are too large; cv and loo keep groups whole",
                       by->name));
    MS_TRY(note_imports(task, contest, arena, notes));
    return ms_metric_choose(task, contest->request.data, &contest->metric);
}

bool ms_contest_needs(const ms_contest *contest, unsigned need)
{
    for (size_t c = 0; c < contest->criterion_count; c++)
        if (contest->criteria[c]->needs & need)
            return true;
    return false;
}
