/* Exhaustive symbolic regression (Bartlett, Desmond & Ferreira 2023), built from formulas/. */
#include "likelihood/errors.h"
#include "search/searches.h"

#include "search/formulas/members.h"
#include "search/formulas/space.h"
#include "search/formulas/sweep.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    MAX_KEEP = 100000,
    /* These limit the time and the memory of enumeration, as counted by ms_grammar_candidates().
     * Only the smaller trees are stored, as subtrees of the largest. */
    MAX_TREES = 500000000,
    MAX_PARTS = 40000000
};

enum { DEFAULT_SIZE = 7, DEFAULT_KEEP = 20 };

static const ms_op DEFAULT_OPERATORS[] = {MS_OP_ADD, MS_OP_SUB,    MS_OP_MUL,
                                          MS_OP_DIV, MS_OP_POWABS, MS_OP_INV};

typedef struct exhaustive {
    ms_search search;
    ms_grammar grammar;
    size_t size;
    size_t keep;
    bool keeps_all;
} exhaustive;

static ms_status note_counts(ms_task *task, const exhaustive *self, const ms_sweep *sweep,
                             ms_arena *arena, ms_search_result *result)
{
    MS_TEXT(counts);
    double trees = 0;
    uint64_t functions = 0;
    for (size_t size = 1; size <= sweep->complete; size++) {
        trees += ms_grammar_trees(&self->grammar, size);
        functions += sweep->fitted[size];
        ms_text_printf(&counts, "%s%" PRIu64, size > 1 ? ", " : "", sweep->fitted[size]);
    }
    MS_TRY(ms_text_finish(&counts, task));
    return ms_warn(task, arena, &result->notes, "search_counts",
                   "the %.0f trees of up to %zu nodes came to %" PRIu64
                   " functions to fit (by size: %s)",
                   trees, sweep->complete, functions, ms_text_string(&counts));
}

static ms_status warn_interrupted(ms_task *task, const exhaustive *self, const ms_sweep *sweep,
                                  ms_arena *arena, ms_search_result *result)
{
    size_t next = sweep->complete + 1;
    const char *complete = next == 1 ? "no size is complete"
                           : next == 2
                               ? "size 1 is complete"
                               : ms_arena_printf(arena, "sizes 1 to %zu are complete", next - 1);
    MS_NEED(task, complete);
    return ms_warn(task, arena, &result->warnings, "interrupted",
                   "the search to size %zu was interrupted: %s, and %" PRIu64
                   " functions of size %zu were tried; %s",
                   self->size, complete, sweep->fitted[next], next,
                   task->options->checkpoint ? "the same command resumes it"
                                             : "with --checkpoint FILE a search can be resumed");
}

static ms_status run(const ms_search *search, ms_task *task, const ms_request *request,
                     const ms_search_goal *goal, ms_arena *arena, ms_search_result *result)
{
    const exhaustive *self = (const exhaustive *)search;
    if (request->data->likelihood.errors)
        return ms_fail(task, MODSEL_ERROR_MODEL, "search is not available with %s",
                       request->data->likelihood.errors->text);
    const ms_search_plan plan = {.grammar = &self->grammar,
                                 .size = self->size,
                                 .keep = goal->best_of_size_only ? 0 : self->keep,
                                 .left = &search->left,
                                 .request = request,
                                 .goal = goal,
                                 .criterion = ms_search_ordering(goal, request->data)};
    MS_SCRATCH(scratch);
    ms_sweep sweep;
    MS_TRY(ms_sweep_run(task, &plan, &scratch, &sweep));
    *result = (ms_search_result){.ordered_by = plan.criterion,
                                 .log_weight_left_out = ms_best_trees_finish(&sweep.best)};
    /* If no formula has a score, the constant model is returned so that its fit reports why. */
    const ms_scored_tree constant = {.tree = {1, {MS_OP_PARAMETER}}, .values = {1}};
    if (sweep.best.count == 0)
        MS_TRY(ms_best_trees_add(&sweep.best, task, &constant));
    MS_TRY(ms_members_make(task, &plan, &sweep.best, arena, result));
    if (sweep.complete > 0 && sweep.fitted[1] > 0)
        MS_TRY(note_counts(task, self, &sweep, arena, result));
    if (sweep.complete < self->size)
        MS_TRY(warn_interrupted(task, self, &sweep, arena, result));
    if (self->keeps_all && result->count >= MAX_KEEP)
        MS_TRY(ms_warn(task, arena, &result->warnings, "truncated",
                       "keep=all returns only the best %d formulas", MAX_KEEP));
    return MODSEL_OK;
}

static ms_status read_variables(ms_task *task, const ms_terms *terms, ms_arena *arena,
                                ms_grammar *grammar)
{
    if (terms->count == 0)
        return ms_fail(task, MODSEL_ERROR_MODEL, "search needs a variable, as in search(y ~ x)");
    if (terms->count > MS_TREE_MAX_VARIABLES)
        return ms_fail(task, MODSEL_ERROR_LIMIT,
                       "search takes at most %d variables, not %zu; pick some first, with lasso",
                       MS_TREE_MAX_VARIABLES, terms->count);
    size_t *columns;
    MS_ALLOC(task, arena, columns, terms->count);
    for (size_t i = 0; i < terms->count; i++) {
        const ms_term *term = &terms->items[i];
        const ms_atom *atom = term->atoms;
        if (term->atom_count != 1 || atom->kind != MS_ATOM_NUMERIC || atom->value.count != 1 ||
            atom->value.nodes[0].op != MS_OP_VARIABLE)
            return ms_fail(
                task, MODSEL_ERROR_MODEL,
                "search builds formulas from columns of numbers, and %s is not one; "
                "leave it out, as in search(y ~ x1 + x2), and name functions in ops=[...]",
                term->text);
        columns[i] = atom->value.nodes[0].index;
    }
    grammar->variable_count = terms->count;
    grammar->columns = columns;
    return MODSEL_OK;
}

static ms_status read_keep(ms_task *task, const ms_statement *statement, exhaustive *self)
{
    const ms_argument *keep = ms_argument_find(statement, "keep");
    self->keeps_all = keep && !keep->is_list && strcmp(keep->items[0], "all") == 0;
    self->keep = self->keeps_all ? MAX_KEEP : DEFAULT_KEEP;
    if (self->keeps_all)
        return MODSEL_OK;
    return ms_argument_count(task, statement, "keep", 1, MAX_KEEP, &self->keep);
}

static ms_status check_size(ms_task *task, const exhaustive *self)
{
    size_t largest = 0;
    for (double parts = 0; largest < MS_TREE_MAX_SIZE; largest++) {
        double trees = parts + ms_grammar_candidates(&self->grammar, largest + 1);
        if (parts > MAX_PARTS || trees > MAX_TREES)
            break;
        parts = trees;
    }
    if (self->size <= largest)
        return MODSEL_OK;
    return ms_fail(task, MODSEL_ERROR_LIMIT,
                   "search: size=%zu is past the limit, which is size=%zu for these variables and "
                   "operators (%.2g trees); lower size, or give fewer variables or ops",
                   self->size, largest, ms_grammar_trees(&self->grammar, largest));
}

ms_status ms_exhaustive_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                              ms_arena *arena, const ms_search **search)
{
    (void)data;
    exhaustive *self;
    MS_ALLOC(task, arena, self, 1);
    self->size = DEFAULT_SIZE;
    MS_TRY(ms_arguments_allow(task, statement, "size ops keep"));
    MS_TRY(ms_argument_count(task, statement, "size", 1, INT32_MAX, &self->size));
    MS_TRY(read_keep(task, statement, self));
    MS_TRY(ms_search_operators(task, statement, DEFAULT_OPERATORS, MS_COUNT_OF(DEFAULT_OPERATORS),
                               &self->grammar.operators));
    MS_TRY(read_variables(task, statement->terms, arena, &self->grammar));
    MS_TRY(check_size(task, self));
    /* Binary operators alone make no tree of an even size. */
    size_t largest = self->size;
    while (largest > 1 && ms_grammar_trees(&self->grammar, largest) == 0)
        largest--;
    self->search = (ms_search){.run = run,
                               .size_limit = largest,
                               .left = statement->terms->transform,
                               .terms = statement->terms,
                               .operators = self->grammar.operators};
    *search = &self->search;
    return MODSEL_OK;
}
