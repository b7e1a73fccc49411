/* Symbolic regression that samples the formulas, built from discover/. */
#include "search/searches.h"

#include "search/discover/finalists.h"
#include "search/discover/schedule.h"

enum { DEFAULT_SIZE = 40, DEFAULT_KEEP = 20, MAX_KEEP = 1000 };
static const double MIN_EFFORT = 0.01, MAX_EFFORT = 1000;

static const ms_op DEFAULT_OPERATORS[] = {MS_OP_ADD,    MS_OP_SUB,  MS_OP_MUL, MS_OP_DIV,
                                          MS_OP_SQUARE, MS_OP_SQRT, MS_OP_EXP, MS_OP_LOG,
                                          MS_OP_SIN,    MS_OP_COS,  MS_OP_POW};

typedef struct discoverer {
    ms_search search;
    ms_grammar grammar; /* only its operators */
    double effort;
    size_t keep;
} discoverer;

static ms_status run(const ms_search *search, ms_task *task, const ms_request *request,
                     const ms_search_goal *goal, ms_arena *arena, ms_search_result *result)
{
    const discoverer *self = (const discoverer *)search;
    ms_search_plan plan = {.grammar = &self->grammar,
                           .size = search->size_limit,
                           .keep = self->keep,
                           .left = &search->left,
                           .request = request,
                           .goal = goal,
                           .criterion = ms_search_ordering(goal, request->data)};
    MS_SCRATCH(scratch);
    ms_archive archive = {.arena = &scratch};
    ms_tree_scorer scorer;
    MS_TRY(ms_tree_scorer_init(&scorer, task, &plan, &scratch));
    if (scorer.target.error)
        return ms_finalists_return(task, &plan, &archive, arena, result);
    ms_discovery problem;
    ms_schedule_outcome outcome;
    MS_TRY(ms_discovery_init(&problem, task, &plan, search->terms, &scratch));
    archive.rows = problem.request.rows.count;
    MS_TRY(ms_schedule_run(&problem, task, self->effort, &archive, &outcome));
    /* A fold runs the same search, and only returns less. */
    plan.keep = goal->best_of_size_only ? 0 : self->keep;
    MS_TRY(ms_finalists_choose(&problem, task, &scorer, &archive, &outcome.interrupted, arena,
                               result));
    if (problem.request.rows.count < request->rows.count)
        MS_TRY(ms_warn(task, arena, &result->notes, "search_sample",
                       "discover searched %zu of the rows, drawn at random, and fitted the best "
                       "formulas to all %zu",
                       problem.request.rows.count, request->rows.count));
    if (!outcome.interrupted)
        return MODSEL_OK;
    return ms_warn(task, arena, &result->warnings, "interrupted",
                   "discover was interrupted after %zu round%s; these are the best formulas so far",
                   outcome.rounds, outcome.rounds == 1 ? "" : "s");
}

static ms_status check_variables(ms_task *task, const ms_terms *terms, const ms_table *table)
{
    if (terms->count == 0)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "discover needs a variable, as in discover(y ~ x)");
    if (terms->count > MS_DISCOVERY_MAX_VARIABLES)
        return ms_fail(task, MODSEL_ERROR_LIMIT,
                       "discover takes at most %d variables, not %zu; pick some first, with lasso",
                       MS_DISCOVERY_MAX_VARIABLES, terms->count);
    for (const ms_term *term = terms->items; term < terms->items + terms->count; term++) {
        const ms_atom *atom = term->atoms;
        const ms_node root = ms_expr_root(atom->value);
        if (term->atom_count == 1 && atom->kind == MS_ATOM_FACTOR && root.op == MS_OP_VARIABLE &&
            table->columns[root.index].level_count > 0)
            return ms_fail(task, MODSEL_ERROR_MODEL,
                           "discover builds formulas from numbers, and %s is a factor; leave it "
                           "out, as in discover(y ~ . - %s), or give an indicator in its place, "
                           "such as I(%s == \"%s\")",
                           term->text, term->text, atom->label,
                           table->columns[root.index].levels[0]);
        if (term->atom_count != 1 || atom->kind != MS_ATOM_NUMERIC ||
            atom->value.count > MS_DRAFT_MAX_SIZE)
            return ms_fail(task, MODSEL_ERROR_MODEL,
                           "discover builds formulas from single numeric variables, and %s is not "
                           "one; list them as in discover(y ~ x1 + x2)",
                           term->text);
    }
    return MODSEL_OK;
}

ms_status ms_discover_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                            ms_arena *arena, const ms_search **search)
{
    discoverer *self;
    MS_ALLOC(task, arena, self, 1);
    *self = (discoverer){.effort = 1, .keep = DEFAULT_KEEP};
    size_t size = DEFAULT_SIZE;
    MS_TRY(ms_arguments_allow(task, statement, "ops effort size keep"));
    MS_TRY(ms_argument_number(task, statement, "effort", MIN_EFFORT, MAX_EFFORT, &self->effort));
    MS_TRY(ms_argument_count(task, statement, "size", 1, MS_DRAFT_MAX_SIZE, &size));
    MS_TRY(ms_argument_count(task, statement, "keep", 1, MAX_KEEP, &self->keep));
    MS_TRY(ms_search_operators(task, statement, DEFAULT_OPERATORS, MS_COUNT_OF(DEFAULT_OPERATORS),
                               &self->grammar.operators));
    MS_TRY(check_variables(task, statement->terms, data->table));
    self->search = (ms_search){.run = run,
                               .size_limit = size,
                               .left = statement->terms->transform,
                               .terms = statement->terms,
                               .operators = self->grammar.operators,
                               .is_sampled = true};
    *search = &self->search;
    return MODSEL_OK;
}
