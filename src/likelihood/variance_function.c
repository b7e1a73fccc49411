#include "likelihood/variance_function.h"

#include "likelihood/sigma_estimate.h"

#include <math.h>
#include <string.h>

static const ms_variance_function *function_of(const ms_errors *errors)
{
    return (const ms_variance_function *)errors;
}

static ms_status prepare(ms_task *task, const ms_errors *errors, const ms_target *target,
                         ms_arena *arena, void **state, const char **failure)
{
    (void)failure;
    ms_sigma_rows *at;
    MS_ALLOC(task, arena, at, 1);
    *state = at;
    return ms_sigma_rows_new(task, function_of(errors), target->data, target->rows, arena, at);
}

static void set_means(ms_sigma_rows *at, const double *means)
{
    if (at->function->errors.reads_means)
        memcpy(at->means, means, at->count * sizeof *means);
}

static ms_status estimate_at_means(ms_task *task, void *state, const double *residuals,
                                   const double *means, bool warm, double *values, size_t *rank,
                                   bool *converged)
{
    ms_sigma_rows *at = state;
    const size_t size = at->function->errors.count * sizeof *values;
    ms_sigma_estimate estimate = {0};
    memcpy(estimate.values, values, size);
    set_means(at, means);
    MS_TRY((warm ? ms_sigma_refine : ms_sigma_search)(task, at, residuals, &estimate));
    /* Values that are not numbers make every row impossible. */
    for (size_t j = 0; j < at->function->errors.count; j++)
        values[j] = isfinite(estimate.nll) ? estimate.values[j] : NAN;
    *rank = estimate.rank;
    *converged = estimate.converged;
    return MODSEL_OK;
}

static ms_status whiten(ms_task *task, void *state, const double *values, const double *means,
                        ms_matrix columns, double *log_determinant)
{
    ms_sigma_rows *at = state;
    set_means(at, means);
    MS_TRY(ms_sigma_rows_evaluate(task, at, values, false));
    *log_determinant = 0;
    for (size_t i = 0; i < at->count; i++)
        *log_determinant += 2 * log(at->sigmas[i]);
    for (size_t j = 0; j < columns.columns; j++)
        for (size_t i = 0; i < at->count; i++)
            ms_matrix_column(columns, j)[i] /= at->sigmas[i];
    return MODSEL_OK;
}

static void report(const ms_errors *errors, const double *values, double dispersion,
                   double *reported)
{
    (void)dispersion;
    for (size_t j = 0; j < errors->count; j++)
        reported[j] = function_of(errors)->is_squared[j] ? sqrt(values[j]) : values[j];
}

static bool from_reported(const ms_errors *errors, const double *reported, double *values)
{
    for (size_t j = 0; j < errors->count; j++)
        values[j] = function_of(errors)->is_squared[j] ? reported[j] * reported[j] : reported[j];
    return true;
}

static ms_status find_variances(ms_task *task, const ms_errors *errors, const double *values,
                                const ms_error_rows *rows, double *variances)
{
    MS_SCRATCH(scratch);
    ms_sigma_rows at;
    MS_TRY(ms_sigma_rows_new(task, function_of(errors), rows->data, rows->rows, &scratch, &at));
    set_means(&at, rows->means);
    MS_TRY(ms_sigma_rows_evaluate(task, &at, values, false));
    for (size_t i = 0; i < at.count; i++)
        variances[i] = at.sigmas[i] * at.sigmas[i];
    return MODSEL_OK;
}

static ms_status draw(ms_task *task, const ms_errors *errors, const double *values,
                      const ms_error_rows *rows, ms_random *random, double *draws)
{
    MS_TRY(find_variances(task, errors, values, rows, draws));
    for (size_t i = 0; i < rows->rows.count; i++)
        draws[i] = sqrt(draws[i]) * ms_random_normal(random);
    return MODSEL_OK;
}

static void mark_columns(const ms_errors *errors, bool *used)
{
    ms_expr_mark_columns(function_of(errors)->sigma, used);
}

static const ms_error_structure STRUCTURE = {.name = "sigma",
                                             .prepare = prepare,

                                             .whiten = whiten,
                                             .estimate_at_means = estimate_at_means,
                                             .report = report,
                                             .from_reported = from_reported,
                                             .variances = find_variances,
                                             .draw = draw,
                                             .mark_columns = mark_columns};

const ms_variance_function *ms_variance_function_of(const ms_errors *errors)
{
    return errors && errors->structure == &STRUCTURE ? function_of(errors) : NULL;
}

/* How a subexpression depends on one parameter. */
typedef struct dependence {
    enum { EVEN, ODD, NEITHER } parity;
    bool outside_exponent;
    double number; /* NaN unless the subexpression is one */
} dependence;

static dependence dependence_of(ms_op op, dependence a, dependence b)
{
    const bool is_power = op == MS_OP_POW || op == MS_OP_POWABS;
    dependence result = {NEITHER, a.outside_exponent || (b.outside_exponent && !is_power), NAN};
    result.outside_exponent &= op != MS_OP_EXP;
    if (a.parity == NEITHER || b.parity == NEITHER)
        return result;
    if (op == MS_OP_MUL || op == MS_OP_DIV)
        result.parity = a.parity == b.parity ? EVEN : ODD;
    else if (op == MS_OP_NEG || ((op == MS_OP_ADD || op == MS_OP_SUB) && a.parity == b.parity))
        result.parity = a.parity;
    else if (b.parity == EVEN && (a.parity == EVEN || op == MS_OP_SQUARE || op == MS_OP_ABS ||
                                  op == MS_OP_POWABS || (is_power && fmod(b.number, 2) == 0)))
        result.parity = EVEN;
    return result;
}

/* `stack` has room for every node. */
static dependence find_dependence(ms_expr expr, size_t parameter, dependence *stack)
{
    size_t size = 0;
    for (const ms_node *node = expr.nodes; node < expr.nodes + expr.count; node++) {
        const int arity = ms_op_arity(node->op);
        const bool is_it = node->op == MS_OP_PARAMETER && node->index == parameter;
        const dependence leaf = {is_it ? ODD : EVEN, is_it,
                                 node->op == MS_OP_NUMBER ? node->value : NAN};
        size -= (size_t)arity;
        stack[size] =
            arity == 0 ? leaf
                       : dependence_of(node->op, stack[size], arity == 2 ? stack[size + 1] : leaf);
        size++;
    }
    return stack[0];
}

ms_status ms_variance_function_new(ms_task *task, const char *text, ms_expr sigma, size_t count,
                                   const ms_sigma_parameter *parameters, ms_arena *arena,
                                   const ms_errors **errors)
{
    MS_SCRATCH(scratch);
    ms_variance_function *function;
    dependence *stack;
    double *lower, *upper;
    const char **names;
    MS_ALLOC(task, &scratch, stack, sigma.count);
    MS_ALLOC(task, arena, function, 1);
    MS_ALLOC(task, arena, lower, count);
    MS_ALLOC(task, arena, upper, count);
    MS_ALLOC(task, arena, names, count);
    *function =
        (ms_variance_function){{&STRUCTURE, text, count, lower, upper, .reported_count = count,
                                .names = names, .absorbs_scale = true, .is_diagonal = true},
                               sigma,
                               .parameters = parameters};
    for (size_t i = 0; i < sigma.count; i++)
        function->errors.reads_means |=
            sigma.nodes[i].op == MS_OP_PARAMETER && sigma.nodes[i].index == count;
    for (size_t j = 0; j < count; j++) {
        const ms_sigma_parameter *own = &parameters[j];
        const dependence found = find_dependence(sigma, j, stack);
        /* The bounds must allow the positive value wherever they allow its negative. */
        const bool squared = found.parity == EVEN && own->upper >= -own->lower;
        function->is_squared[j] = squared;
        function->is_exponent[j] = !found.outside_exponent;
        names[j] = own->name;
        lower[j] = squared ? pow(fmax(own->lower, 0), 2) : own->lower;
        upper[j] = squared ? pow(own->upper, 2) : own->upper;
    }
    *errors = &function->errors;
    return MODSEL_OK;
}
