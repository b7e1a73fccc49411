/* Proposes every function of the smallest sizes, as `search` lists them, each also with a free
 * scale and offset. */
#include "search/discover/proposer.h"

#include "fit/nonlinear/solver.h"
#include "search/formulas/space.h"

#include <math.h>

enum {
    TREES = 2500, /* at an effort of 1, as counted by ms_grammar_candidates() */
    STARTS = 3,   /* the local search mends a missed optimum more cheaply than more starts would */
    KEPT_OF_SIZE = 24
};
static const double TOLERANCE = 1e-6; /* the refit takes the best to full precision */

typedef struct best_by_size {
    size_t counts[MS_TREE_MAX_SIZE + 1];
    ms_proposal kept[MS_TREE_MAX_SIZE + 1][KEPT_OF_SIZE];
} best_by_size;

static ms_status try_draft(ms_task *task, const ms_proposer_input *input, ms_draft draft,
                           best_by_size *best)
{
    if (draft.size > ms_min_size(input->size, MS_TREE_MAX_SIZE))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_solver *solver;
    MS_TRY(ms_solver_new(task, ms_draft_expr(&draft), ms_draft_values(&draft, NULL), NULL,
                         input->sample->target, &scratch, &solver));
    const ms_solve_plan plan = {.starts = STARTS,
                                .tolerance = TOLERANCE,
                                .brief = true,
                                .enumerated = true,
                                .stream = input->seed};
    double values[MS_DRAFT_MAX_PARAMETERS];
    ms_solution solution;
    MS_TRY(ms_solve(solver, &plan, values, &solution));
    if (!isfinite(solution.deviance))
        return MODSEL_OK;
    ms_draft_set_values(&draft, values);
    ms_proposal *kept = best->kept[draft.size], *worst = kept;
    size_t *count = &best->counts[draft.size];
    for (size_t i = 0; i < *count; i++)
        worst = kept[i].rss > worst->rss ? &kept[i] : worst;
    if (*count < KEPT_OF_SIZE)
        kept[(*count)++] = (ms_proposal){draft, solution.deviance};
    else if (solution.deviance < worst->rss)
        *worst = (ms_proposal){draft, solution.deviance};
    return MODSEL_OK;
}

static bool has_parameter_under(ms_expr expr, ms_op op)
{
    return ms_expr_root(expr).op == op &&
           (ms_expr_root(ms_expr_first_operand(expr)).op == MS_OP_PARAMETER ||
            ms_expr_root(ms_expr_last_operand(expr)).op == MS_OP_PARAMETER);
}

/* The scale joins the first factor, since a*x/z reads better than a*(x/z). */
static ms_draft with_scale(const ms_draft *draft)
{
    ms_expr first = ms_draft_expr(draft);
    while (ms_expr_root(first).op == MS_OP_MUL || ms_expr_root(first).op == MS_OP_DIV)
        first = ms_expr_first_operand(first);
    return ms_draft_replace(
        draft, first.count - 1,
        ms_draft_binary(MS_OP_MUL, ms_draft_parameter(NAN), ms_draft_of(first, NULL)));
}

static ms_status try_function(ms_task *task, const ms_proposer_input *input, ms_expr expr,
                              best_by_size *best)
{
    ms_draft draft = ms_draft_of(expr, NULL);
    MS_TRY(try_draft(task, input, draft, best));
    /* Such a tree is a smaller one with a scale or an offset, and that has been tried with both. */
    for (ms_op op = MS_OP_ADD; op <= MS_OP_DIV; op++)
        if (has_parameter_under(expr, op) &&
            (op != MS_OP_DIV || ms_expr_root(ms_expr_last_operand(expr)).op == MS_OP_PARAMETER))
            return MODSEL_OK;
    if (ms_expr_root(expr).op == MS_OP_PARAMETER || !ms_proposer_allows(input, MS_OP_MUL))
        return MODSEL_OK;
    draft = with_scale(&draft);
    MS_TRY(try_draft(task, input, draft, best));
    if (!ms_proposer_allows(input, MS_OP_ADD))
        return MODSEL_OK;
    return try_draft(task, input, ms_draft_binary(MS_OP_ADD, ms_draft_parameter(NAN), draft), best);
}

static ms_status try_sizes(ms_task *task, const ms_proposer_input *input, ms_space *space,
                           best_by_size *best)
{
    for (size_t size = 1; size <= space->largest; size++)
        for (size_t index = 0, count = ms_space_batches(space, size); index < count; index++) {
            MS_SCRATCH(scratch);
            ms_function_batch batch;
            MS_TRY(ms_space_list(space, task, size, index, &scratch, &batch));
            for (size_t f = 0; f < batch.count; f++) {
                ms_node nodes[MS_TREE_MAX_SIZE];
                ms_expr expr = ms_tree_expr(batch.functions[f].trees, space->grammar, nodes);
                MS_TRY(try_function(task, input, expr, best));
                MS_TRY(ms_task_poll(task));
            }
        }
    return MODSEL_OK;
}

static size_t largest_size(const ms_grammar *grammar, const ms_proposer_input *input)
{
    size_t size = 1;
    for (double trees = 0; size < ms_min_size(input->size, MS_TREE_MAX_SIZE); size++) {
        trees += ms_grammar_candidates(grammar, size + 1);
        if (trees > TREES * input->effort)
            break;
    }
    return size;
}

static ms_status propose(ms_task *task, const ms_proposer_input *input, ms_arena *arena,
                         ms_proposals *proposals)
{
    const ms_target *target = input->sample->target;
    size_t columns[MS_SAMPLE_MAX_VARIABLES];
    for (size_t v = 0; v < MS_SAMPLE_MAX_VARIABLES; v++)
        columns[v] = v;
    const ms_grammar grammar = {input->operators, input->sample->variable_count, columns};
    MS_SCRATCH(scratch);
    best_by_size *best;
    MS_ALLOC(task, &scratch, best, 1);
    ms_space space;
    MS_TRY(ms_space_init(&space, task, &grammar, target->data, target->rows,
                         largest_size(&grammar, input), &scratch));
    ms_status status = try_sizes(task, input, &space, best);
    ms_space_free(&space);
    MS_TRY(status);
    for (size_t size = 1; size <= MS_TREE_MAX_SIZE; size++)
        for (size_t i = 0; i < best->counts[size]; i++)
            MS_PUSH(task, arena, proposals, best->kept[size][i]);
    return MODSEL_OK;
}

const ms_proposer ms_small_proposer = {.name = "small formulas", .propose = propose};
