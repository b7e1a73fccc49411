/* A formula is fitted as written and simplified at its estimates, so that the spelling cannot
 * change which optimum is found. */
#include "select/simplified.h"

#include "fit/learners.h"
#include "language/simplify/simplify.h"
#include "score/criteria.h"

#include <math.h>
#include <string.h>

/* Description lengths that differ by less than this many nats are equal but for rounding. */
#define SAME_LENGTH 1e-6

static ms_op_set operators_for(const ms_search *search)
{
    static const ms_op elementary[] = {MS_OP_ADD, MS_OP_SUB,    MS_OP_MUL,  MS_OP_DIV, MS_OP_NEG,
                                       MS_OP_POW, MS_OP_SQUARE, MS_OP_SQRT, MS_OP_EXP};
    ms_op_set operators = search ? search->operators : 0;
    for (size_t i = 0; !search && i < MS_COUNT_OF(elementary); i++)
        operators |= ms_op_bit(elementary[i]);
    return operators;
}

static ms_status make_learner(ms_task *task, const ms_table *table, const ms_formula *written,
                              ms_valued_expr tree, bool is_member, ms_arena *arena,
                              const ms_learner **learner)
{
    ms_formula *formula;
    ms_declaration *parameters;
    MS_NEED(task, formula = ms_arena_copy(arena, written, 1, sizeof *formula));
    MS_ALLOC(task, arena, parameters, tree.parameter_count);
    for (size_t j = 0, number = 1; j < tree.parameter_count; j++) {
        const char *name = is_member ? written->parameters[j].name : NULL;
        while (!name || ms_table_find_exact(table, name) != MS_NO_COLUMN)
            MS_NEED(task, name = ms_arena_printf(arena, "c%zu", number++));
        parameters[j] = (ms_declaration){
            .name = name, .start = tree.values[j], .lower = -INFINITY, .upper = INFINITY};
    }
    formula->right = tree.expr;
    formula->parameter_count = tree.parameter_count;
    formula->parameters = parameters;
    return ms_formula_learner_new(task, formula, arena, learner);
}

static ms_status fit_at_starts(ms_task *task, const ms_learner *learner, const ms_request *request,
                               ms_arena *arena, ms_fit *fit)
{
    const ms_options *options = task->options;
    ms_options held = *options;
    held.no_refit = true;
    task->options = &held;
    const ms_status status = ms_learner_fit(learner, task, request, arena, fit);
    task->options = options;
    return status;
}

static ms_status description_length(ms_task *task, ms_request request,
                                    const ms_model_result *result, double *length)
{
    MS_SCRATCH(scratch);
    if (result->fit.noise_count > 0)
        MS_TRY(ms_request_under(task, &result->fit.likelihood, &scratch, &request));
    ms_scoring scoring = {.learner = result->learner,
                          .request = &request,
                          .fit = &result->fit,
                          .arena = &scratch,
                          .scratch = &scratch};
    ms_score score = ms_score_blank();
    MS_TRY(ms_criterion_score(&ms_criterion_mdl, task, &scoring, &score));
    *length = score.value;
    return MODSEL_OK;
}

/* An imported formula's text ends with its starts. A member's ends with its search's `with`. */
static ms_status rewrite_text(ms_task *task, const ms_table *table, const ms_formula *written,
                              bool is_member, ms_arena *arena, ms_model_result *result)
{
    const ms_formula *formula = result->learner->formula;
    MS_TEXT(old);
    MS_TEXT(text);
    MS_TRY(ms_formula_print_right(task, written, table, false, &old));
    MS_TRY(ms_formula_print_right(task, formula, table, !is_member, &text));
    const char *right = ms_text_string(&text), *at = result->text;
    while ((at = strstr(at, " = ")) && strncmp(at + 3, old.bytes, old.size) != 0)
        at++;
    const int left_size = at ? (int)(at + 3 - result->text) : 0;
    const char *tail = is_member ? result->text + left_size + old.size : "";
    MS_NEED(task, result->text =
                      ms_arena_printf(arena, "%.*s%s%s", left_size, result->text, right, tail));
    if (is_member && strncmp(result->name, old.bytes, old.size) == 0)
        MS_NEED(task,
                result->name = ms_arena_printf(arena, "%s%s", right, result->name + old.size));
    return MODSEL_OK;
}

/* What the search for the optimum found cannot be seen again from the optimum alone. */
static ms_status keep_findings(ms_task *task, const ms_fit *written, ms_arena *arena, ms_fit *fit)
{
    const ms_warning *doubt = ms_warnings_find(&written->warnings, "optimum_uncertain");
    fit->optima = written->optima;
    if (written->status != MS_FIT_OK) {
        fit->status = written->status;
        fit->message = written->message;
    }
    return doubt ? ms_warn(task, arena, &fit->warnings, doubt->name, "%s", doubt->message)
                 : MODSEL_OK;
}

ms_status ms_result_simplify(ms_task *task, const ms_request *request, const ms_search *search,
                             ms_arena *arena, ms_model_result *result)
{
    const ms_formula *written = result->learner->formula;
    if (!written || !written->imported || !request->detail || !ms_fit_usable(&result->fit) ||
        task->options->no_simplify || task->options->no_refit)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    double *values;
    MS_ALLOC(task, &scratch, values, written->parameter_count);
    for (size_t j = 0; j < written->parameter_count; j++)
        values[j] = result->fit.parameters[j].value;
    const ms_simplifier simplifier = {request->data, request->rows, operators_for(search)};
    ms_valued_expr tree = {written->right, written->parameter_count, values};
    MS_TRY(ms_simplify(task, &simplifier, tree, arena, &tree));
    if (tree.expr.nodes == written->right.nodes)
        return MODSEL_OK;

    const ms_table *table = request->data->table;
    ms_model_result shorter = *result;
    MS_TRY(make_learner(task, table, written, tree, search, arena, &shorter.learner));
    MS_TRY(fit_at_starts(task, shorter.learner, request, arena, &shorter.fit));
    if (!ms_fit_usable(&shorter.fit) || shorter.fit.df != result->fit.df)
        return MODSEL_OK;
    double before, after;
    MS_TRY(description_length(task, *request, result, &before));
    MS_TRY(description_length(task, *request, &shorter, &after));
    if (after > before + SAME_LENGTH || isnan(after) > isnan(before))
        return MODSEL_OK;
    MS_TRY(keep_findings(task, &result->fit, arena, &shorter.fit));
    MS_TRY(rewrite_text(task, table, written, search, arena, &shorter));
    *result = shorter;
    return MODSEL_OK;
}
