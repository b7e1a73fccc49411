/* A polynomial is a sum, anywhere in the tree, with a term k*a*t^d for each degree d from 0 up.
 * Its coefficients about another origin come from Horner's scheme (the Taylor shift). */
#include "fit/nonlinear/centre.h"

#include "fit/nonlinear/state.h"
#include "fit/origin.h"

#include <math.h>

/* Terms up to this many times their sum still leave it ten digits, and are fitted as written. */
#define HARMLESS_CANCELLATION 1e6
#define NONE SIZE_MAX

enum { MAX_DEGREE = 20 }; /* beyond it, even centred powers are too ill-conditioned */

/* A subtree of the form factor * parameter * variable^degree. */
typedef struct monomial {
    double factor;    /* 0 where the subtree is no monomial */
    size_t parameter; /* or NONE */
    size_t column;
    int degree;
    size_t sum; /* the root of the largest sum of which it is a term, or its own root */
    int sign;   /* with which it enters that sum */
} monomial;

typedef struct centring {
    ms_task *task;
    const ms_formula *formula;
    ms_shape shape;
    monomial *monomials; /* for each node */
    double *origins;     /* for each node that is a variable; 0 leaves it as it is */
} centring;

static monomial product_of(monomial a, monomial b)
{
    if ((a.parameter != NONE && b.parameter != NONE) || a.degree + b.degree > MAX_DEGREE ||
        (a.degree > 0 && b.degree > 0 && a.column != b.column))
        return (monomial){0};
    return (monomial){a.factor * b.factor, a.parameter != NONE ? a.parameter : b.parameter,
                      a.degree > 0 ? a.column : b.column, .degree = a.degree + b.degree};
}

static monomial power_of(monomial base, double exponent)
{
    if (!(exponent >= 1 && exponent <= MAX_DEGREE && exponent == floor(exponent)))
        return (monomial){0};
    monomial power = base;
    for (int d = 1; d < (int)exponent; d++)
        power = product_of(power, base);
    return power;
}

static monomial monomial_of(const centring *c, size_t node)
{
    const ms_node *at = &c->shape.expr.nodes[node];
    if (at->op == MS_OP_NUMBER)
        return (monomial){at->value, .parameter = NONE};
    if (at->op == MS_OP_VARIABLE)
        return (monomial){1, NONE, at->index, .degree = 1};
    if (at->op == MS_OP_PARAMETER)
        return (monomial){c->shape.roles[at->index].uses == 1, .parameter = at->index};
    if (ms_op_arity(at->op) == 0)
        return (monomial){0};
    monomial a = c->monomials[ms_shape_left(&c->shape, node)], b = c->monomials[node - 1];
    bool by_number = b.factor != 0 && b.parameter == NONE && b.degree == 0;
    switch (at->op) {
    case MS_OP_NEG:
        return product_of(a, (monomial){-1, .parameter = NONE});
    case MS_OP_MUL:
        return product_of(a, b);
    case MS_OP_DIV:
        return product_of(a, (monomial){by_number ? 1 / b.factor : 0, .parameter = NONE});
    case MS_OP_POW:
        return power_of(a, by_number ? b.factor : 0);
    case MS_OP_SQUARE:
        return power_of(a, 2);
    case MS_OP_CUBE:
        return power_of(a, 3);
    default:
        return (monomial){0};
    }
}

static void find_monomials(const centring *c)
{
    const ms_shape *shape = &c->shape;
    for (size_t node = 0; node < shape->expr.count; node++)
        c->monomials[node] = monomial_of(c, node);
    for (size_t node = shape->expr.count; node-- > 0;) {
        size_t parent = shape->branches[node].parent;
        ms_op above = shape->expr.nodes[parent].op;
        bool is_term = parent != node && ms_op_is_sum(above);
        monomial *term = &c->monomials[node];
        term->sum = is_term ? c->monomials[parent].sum : node;
        term->sign = !is_term                                   ? 1
                     : above == MS_OP_SUB && node + 1 == parent ? -c->monomials[parent].sign
                                                                : c->monomials[parent].sign;
    }
}

static bool is_term(const centring *c, size_t node)
{
    const monomial *term = &c->monomials[node];
    return isnormal(term->factor) && term->parameter != NONE && term->sum != node;
}

/* Finds a term of each degree below `leading`'s. Their parameters change, so none has bounds. */
static bool find_lower_terms(const centring *c, size_t leading, size_t *terms)
{
    const monomial *lead = &c->monomials[leading];
    int missing = lead->degree;
    for (int d = 0; d < lead->degree; d++)
        terms[d] = NONE;
    terms[lead->degree] = leading;
    for (size_t node = c->shape.branches[lead->sum].first; node < lead->sum; node++) {
        const monomial *term = &c->monomials[node];
        if (!is_term(c, node) || term->sum != lead->sum || term->degree >= lead->degree ||
            (term->degree > 0 && term->column != lead->column) || terms[term->degree] != NONE)
            continue;
        const ms_declaration *declared = &c->formula->parameters[term->parameter];
        if (declared->lower == -INFINITY && declared->upper == INFINITY) {
            terms[term->degree] = node;
            missing--;
        }
    }
    return missing == 0;
}

static ms_status shift_polynomial(const centring *c, const size_t *terms, int degree, double origin,
                                  ms_arena *arena, ms_centred_formula *centred)
{
    for (int first = 0; first < degree; first++)
        for (int d = degree - 1; d >= first; d--) {
            const monomial *to = &c->monomials[terms[d]], *from = &c->monomials[terms[d + 1]];
            ms_shift_step step = {to->parameter, from->parameter,
                                  -(long double)origin * from->factor * from->sign /
                                      (to->factor * to->sign)};
            MS_PUSH(c->task, arena, &centred->steps, step);
        }
    for (int d = 1; d <= degree; d++) {
        for (size_t node = c->shape.branches[terms[d]].first; node < terms[d]; node++)
            c->origins[node] = c->shape.expr.nodes[node].op == MS_OP_VARIABLE ? origin : 0;
        c->monomials[terms[d]].factor = 0; /* A term belongs to one polynomial only. */
    }
    return MODSEL_OK;
}

static void to_original(const ms_centred_formula *centred, long double *values)
{
    for (size_t k = 0; k < centred->steps.count; k++) {
        const ms_shift_step *step = &centred->steps.items[k];
        values[step->to] += step->weight * values[step->from];
    }
}

static void to_centred(const ms_centred_formula *centred, long double *values)
{
    for (size_t k = centred->steps.count; k-- > 0;) {
        const ms_shift_step *step = &centred->steps.items[k];
        values[step->to] -= step->weight * values[step->from];
    }
}

/* Replaces each shifted variable t by t - origin, and converts the starting values. */
static ms_status rewrite(const centring *c, ms_arena *arena, ms_centred_formula *centred)
{
    const ms_expr given = c->formula->right;
    size_t count = 0, parameter_count = c->formula->parameter_count;
    ms_node *nodes;
    MS_ALLOC(c->task, arena, nodes, 3 * given.count);
    for (size_t node = 0; node < given.count; node++) {
        nodes[count++] = given.nodes[node];
        if (c->origins[node] == 0)
            continue;
        nodes[count++] = (ms_node){MS_OP_NUMBER, .value = fabs(c->origins[node])};
        nodes[count++] = (ms_node){.op = c->origins[node] > 0 ? MS_OP_SUB : MS_OP_ADD};
    }
    ms_declaration *parameters;
    long double *starts;
    MS_ALLOC(c->task, arena, parameters, parameter_count);
    MS_ALLOC(c->task, arena, starts, parameter_count);
    for (size_t j = 0; j < parameter_count; j++)
        starts[j] = c->formula->parameters[j].start;
    to_centred(centred, starts);
    for (size_t j = 0; j < parameter_count; j++) {
        parameters[j] = c->formula->parameters[j];
        parameters[j].start = (double)starts[j];
    }
    centred->formula.right = (ms_expr){nodes, count};
    centred->formula.parameters = parameters;
    return MODSEL_OK;
}

ms_status ms_formula_centre(ms_task *task, const ms_formula *formula, const ms_table *table,
                            ms_rows rows, ms_arena *arena, ms_centred_formula *centred)
{
    *centred = (ms_centred_formula){.formula = *formula};
    if (formula->parameter_count < 3)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    size_t count = formula->right.count;
    centring c = {task, .formula = formula};
    MS_TRY(ms_shape_find(task, formula->right, formula->parameter_count, &scratch, &c.shape));
    MS_ALLOC(task, &scratch, c.monomials, count);
    MS_ALLOC(task, &scratch, c.origins, count);
    find_monomials(&c);
    for (int degree = MAX_DEGREE; degree >= 2; degree--)
        for (size_t node = 0; node < count; node++) {
            size_t terms[MAX_DEGREE + 1];
            if (c.monomials[node].degree != degree || !is_term(&c, node) ||
                !find_lower_terms(&c, node, terms))
                continue;
            ms_range range = ms_column_range(table, c.monomials[node].column, rows);
            if (pow(ms_range_remoteness(range), degree) > HARMLESS_CANCELLATION)
                MS_TRY(shift_polynomial(&c, terms, degree, ms_range_origin(range), arena, centred));
        }
    return centred->steps.count > 0 ? rewrite(&c, arena, centred) : MODSEL_OK;
}

/* The root of the Fisher information along `direction`, from the last linearisation. */
static double information_along(const ms_fitter *fitter, const long double *direction)
{
    const ms_linearisation *model = &fitter->model;
    const uint32_t *items = model->parameters.items;
    size_t count = model->parameters.count;
    long double sum = 0;
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < count && direction[items[a]] != 0; b++)
            if (direction[items[b]] != 0)
                sum += direction[items[a]] * model->norms[a] * model->reduced[a * (count + 1) + b] *
                       direction[items[b]] * model->norms[b];
    return (double)sqrtl(sum / ms_target_dispersion(fitter->objective.target, model->deviance));
}

ms_status ms_centred_restore(const ms_centred_formula *centred, ms_solver *solver,
                             const ms_predictor *predictor, ms_parameter *parameters)
{
    if (centred->steps.count == 0)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    size_t count = solver->count;
    long double *vector, *variances;
    MS_ALLOC(solver->task, &scratch, vector, count);
    MS_ALLOC(solver->task, &scratch, variances, count);
    for (size_t k = 0; k < predictor->root.columns; k++) {
        for (size_t j = 0; j < count; j++)
            vector[j] = ms_matrix_column(predictor->root, k)[j];
        to_original(centred, vector);
        for (size_t j = 0; j < count; j++)
            variances[j] += vector[j] * vector[j];
    }
    for (size_t j = 0; j < count; j++)
        vector[j] = predictor->values[j];
    to_original(centred, vector);
    for (size_t k = 0; k < centred->steps.count; k++) {
        const ms_shift_step *step = &centred->steps.items[k];
        ms_parameter *changed = &parameters[step->to];
        bool known = predictor->root.columns > 0 && !isnan(changed->se + parameters[step->from].se);
        changed->value = (double)vector[step->to];
        changed->se = known ? (double)sqrtl(variances[step->to]) : NAN;
    }
    ms_fitter *fitter = &solver->whole;
    fitter->model.reduction = MS_NORMAL_EQUATIONS;
    ms_objective_linearise(&fitter->objective, predictor->values, &fitter->model);
    for (size_t j = 0; j < count; j++) {
        for (size_t k = 0; k < count; k++)
            vector[k] = k == j;
        to_centred(centred, vector);
        if (!isnan(parameters[j].root_information))
            parameters[j].root_information = information_along(fitter, vector);
    }
    return ms_solver_status(solver);
}
