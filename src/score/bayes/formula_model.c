#include "score/bayes/formula_model.h"

#include "expr/evaluate.h"
#include "fit/nonlinear/shape.h"

/* The kinds of parameter, in the order in which the model lists them. */
typedef enum { CONJUGATE, NONLINEAR, LINEAR } role;

/* Greedily picks parameters in which the formula is jointly affine, conjugate ones first. */
static ms_status find_linear(ms_task *task, const ms_formula *formula, bool least_squares,
                             role *roles)
{
    MS_SCRATCH(scratch);
    ms_shape shape;
    bool linear[MS_MAX_DIMENSIONS] = {false};
    MS_TRY(ms_shape_find(task, formula->right, formula->parameter_count, &scratch, &shape));
    for (int pass = least_squares ? 0 : 1; pass < 2; pass++)
        for (size_t j = 0; j < formula->parameter_count; j++) {
            if (linear[j] || (pass == 0 && !ms_declaration_is_conjugate(&formula->parameters[j])))
                continue;
            bool affine;
            linear[j] = true;
            MS_TRY(ms_shape_is_affine(task, &shape, linear, &affine));
            linear[j] = affine;
            if (affine)
                roles[j] = pass == 0 ? CONJUGATE : LINEAR;
        }
    return MODSEL_OK;
}

/* Lists the parameters by role, and renumbers the tree to match. */
static ms_status reorder(ms_task *task, const ms_scoring *scoring, const role *roles,
                         ms_arena *arena, ms_bayes_model *model, ms_expr *expr)
{
    const ms_formula *formula = scoring->learner->formula;
    uint32_t numbers[MS_MAX_DIMENSIONS];
    MS_ALLOC(task, arena, model->parameters, model->count);
    uint32_t next = 0;
    for (role wanted = CONJUGATE; wanted <= LINEAR; wanted++)
        for (size_t j = 0; j < model->count; j++) {
            if (roles[j] != wanted)
                continue;
            model->conjugate_count += wanted == CONJUGATE;
            model->nonlinear_count += wanted == NONLINEAR;
            model->parameters[next] =
                (ms_bayes_parameter){formula->parameters[j], scoring->fit->parameters[j].value, j};
            numbers[j] = next++;
        }
    ms_node *nodes;
    MS_ALLOC(task, arena, nodes, formula->right.count);
    for (size_t i = 0; i < formula->right.count; i++) {
        nodes[i] = formula->right.nodes[i];
        if (nodes[i].op == MS_OP_PARAMETER)
            nodes[i].index = numbers[nodes[i].index];
    }
    *expr = (ms_expr){nodes, formula->right.count};
    return MODSEL_OK;
}

/* An affine tree is its value at zero plus its constant Jacobian times the parameters. */
static ms_status make_design(ms_task *task, ms_expr expr, ms_arena *arena, ms_bayes_model *model)
{
    ms_bayes_rows *rows = &model->rows;
    const double zeros[MS_MAX_DIMENSIONS] = {0};
    double *offset;
    MS_ALLOC(task, arena, offset, rows->count);
    MS_TRY(ms_matrix_new(task, arena, rows->count, model->count, &rows->design));
    MS_TRY(ms_expr_differentiate(task, expr, zeros, model->count, model->target.data->table,
                                 model->target.rows, offset, rows->design.values,
                                 rows->design.stride));
    if (rows->offset)
        ms_axpy(rows->count, 1, rows->offset, offset);
    rows->offset = offset;
    return MODSEL_OK;
}

ms_status ms_formula_model(ms_task *task, const ms_scoring *scoring, ms_arena *arena,
                           ms_bayes_model *model)
{
    const ms_formula *formula = scoring->learner->formula;
    model->count = formula->parameter_count;
    if (model->count > MS_MAX_BAYES_PARAMETERS)
        return MODSEL_OK;
    role roles[MS_MAX_DIMENSIONS];
    for (size_t j = 0; j < model->count; j++)
        roles[j] = NONLINEAR;
    MS_TRY(find_linear(task, formula, ms_likelihood_is_quadratic(&model->target.data->likelihood),
                       roles));
    ms_expr expr;
    MS_TRY(reorder(task, scoring, roles, arena, model, &expr));
    if (model->nonlinear_count == 0)
        return make_design(task, expr, arena, model);
    return ms_tape_compile(task, expr, model->count, arena, &model->tape);
}
