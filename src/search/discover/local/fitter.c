#include "search/discover/local/fitter.h"

#include "language/description.h"
#include "numeric/cholesky.h"

#include <math.h>
#include <string.h>

enum { ADJOINTS = MS_DRAFT_MAX_SIZE, LOGARITHMS = 2 * MS_DRAFT_MAX_SIZE };
enum { ON_ANYTHING = 1, ON_PARAMETERS = 2, ON_LINEAR = 4 };
enum { MAX_STEPS = 30, MAX = MS_FITTER_MAX_PARAMETERS };

/* Keeps the scaled normal equations positive definite when parameters are redundant. */
static const double RIDGE = 1e-12;
/* A fit ends when a step gains fewer nats than this. */
static const double LEAST_GAIN = 0.02;
/* A fit is given up if this many more steps like its last would not reach the wanted RSS. */
static const double PATIENCE = 6;
/* In nats. A pole between the rows is rarely real, and ruins predictions. */
static const double POLE_COST = 12;

ms_status ms_draft_fitter_new(ms_task *task, const ms_law_sample *sample, double *work,
                              ms_arena *arena, ms_draft_fitter *f)
{
    size_t n = ms_round_up(sample->rows, MS_LANES);
    *f = (ms_draft_fitter){.kernels = ms_kernels_at(0), .rows = sample->rows, .padded_rows = n};
    f->work = work;
    MS_ALLOC(task, arena, f->storage, MS_COUNT_OF(f->slots) * n);
    MS_ALLOC(task, arena, f->root_weights, n);
    MS_ALLOC(task, arena, f->residuals, n);
    MS_ALLOC(task, arena, f->y, n);
    for (size_t v = 0; v < sample->variable_count; v++) {
        MS_ALLOC(task, arena, f->variables[v], n);
        for (size_t i = 0; i < n; i++) /* a real row keeps the padding inside every domain */
            f->variables[v][i] = sample->variables[v][i < f->rows ? i : 0];
    }
    for (size_t i = 0; i < f->rows; i++) {
        f->root_weights[i] = sqrt(sample->weights[i]);
        f->y[i] = sample->y[i];
        f->least_rss += 1e-24 * sample->weights[i] * f->y[i] * f->y[i];
    }
    f->least_rss = fmax(f->least_rss, 1e-300);
    return MODSEL_OK;
}

/* Marks parameters in which the subtree is jointly linear, and returns whether there are any. */
static bool mark_linear(ms_draft_fitter *f, const ms_draft *draft, size_t node)
{
    ms_node_links *links = &f->links[node];
    ms_op op = draft->nodes[node].op;
    bool adds = op == MS_OP_ADD || op == MS_OP_SUB, found = op == MS_OP_PARAMETER;
    if (adds || op == MS_OP_MUL || op == MS_OP_DIV)
        found = mark_linear(f, draft, links->operands[0]);
    if (adds || (op == MS_OP_MUL && !found))
        found |= mark_linear(f, draft, links->operands[1]);
    links->depends |= found ? ON_LINEAR : 0;
    return found;
}

static void load(ms_draft_fitter *f, const ms_draft *draft)
{
    f->parameter_count = 0;
    for (size_t i = 0; i < draft->size; i++) {
        const ms_node *node = &draft->nodes[i];
        uint8_t self = (uint8_t)i;
        ms_node_links links = {{self, self}, self, self, ON_ANYTHING};
        if (ms_op_arity(node->op) > 0) {
            links.operands[0] = links.operands[1] = (uint8_t)(i - 1);
            if (ms_op_arity(node->op) == 2)
                links.operands[0] = (uint8_t)(f->links[i - 1].first - 1);
            links.first = f->links[links.operands[0]].first;
            for (int k = 0; k < 2; k++) {
                f->links[links.operands[k]].parent = self;
                links.depends |= f->links[links.operands[k]].depends;
            }
        } else if (node->op == MS_OP_PARAMETER) {
            links.depends |= ON_PARAMETERS;
            f->parameters[f->parameter_count++] = self;
        }
        f->links[i] = links;
        for (size_t slot = i; slot < MS_COUNT_OF(f->slots); slot += MS_DRAFT_MAX_SIZE)
            f->slots[slot] = f->storage + slot * f->padded_rows;
        if (node->op == MS_OP_VARIABLE)
            f->slots[i] = f->variables[node->index];
    }
    f->slots[ADJOINTS + draft->size - 1] = f->root_weights;
}

/* Rough costs, relative to a product. */
static double cost_of(ms_op op)
{
    if (op == MS_OP_ADD || op == MS_OP_SUB || op == MS_OP_MUL || op == MS_OP_SQUARE)
        return 1;
    return op == MS_OP_DIV || op == MS_OP_SQRT ? 3 : 8;
}

static ms_instruction instruction_of(const ms_draft_fitter *f, size_t node)
{
    const uint8_t *operands = f->links[node].operands;
    uint32_t self = (uint32_t)node;
    return (ms_instruction){.a = {operands[0], -1},
                            .b = {operands[1], -1},
                            .c = {LOGARITHMS + self, -1},
                            .value = self,
                            .adjoint = ADJOINTS + self,
                            .out = self};
}

static const ms_op_kernels *kernels_of(const ms_draft_fitter *f, ms_op op, int operand)
{
    return &f->kernels->ops[op == MS_OP_POW && operand == 1 ? (int)MS_CODE_POW_BY_LOG : (int)op];
}

/* Evaluates the nodes that depend on `changed`. */
static void forward(ms_draft_fitter *f, const ms_draft *draft, int changed)
{
    size_t n = f->padded_rows;
    for (size_t i = 0; i < draft->size; i++) {
        const ms_node *node = &draft->nodes[i];
        if (!(f->links[i].depends & changed) || node->op == MS_OP_VARIABLE)
            continue;
        *f->work += cost_of(node->op) * (double)n;
        if (ms_op_arity(node->op) == 0) {
            double *values = f->slots[i], value = node->value;
            for (size_t row = 0; row < n; row++)
                values[row] = value;
            continue;
        }
        ms_instruction step = instruction_of(f, i);
        if (node->op == MS_OP_POW && f->links[step.a.slot].depends & changed) {
            ms_instruction logarithm = step;
            logarithm.out = step.c.slot;
            f->kernels->ops[MS_OP_LOGABS].value(&logarithm, f->slots, n);
            *f->work += cost_of(MS_OP_LOG) * (double)n;
        }
        kernels_of(f, node->op, 1)->value(&step, f->slots, n);
    }
}

/* Computes the adjoints of the nodes that depend on `wanted`. */
static void backward(ms_draft_fitter *f, const ms_draft *draft, int wanted)
{
    for (size_t i = draft->size; i-- > 0;) {
        ms_op op = draft->nodes[i].op;
        for (int k = 0; k < ms_op_arity(op); k++) {
            size_t operand = f->links[i].operands[k];
            if (!(f->links[operand].depends & wanted))
                continue;
            ms_instruction step = instruction_of(f, i);
            step.out = (uint32_t)(ADJOINTS + operand);
            ms_kernel kernel = kernels_of(f, op, k)->reverse[k];
            if (kernel)
                kernel(&step, f->slots, f->padded_rows);
            else
                memset(f->slots[step.out], 0, f->padded_rows * sizeof(double));
            *f->work += cost_of(op) * (double)f->padded_rows;
        }
    }
}

static double compute_residuals(ms_draft_fitter *f, const ms_draft *draft)
{
    const double *values = f->slots[draft->size - 1], *y = f->y, *roots = f->root_weights;
    double *restrict residuals = f->residuals;
    for (size_t i = 0, n = f->padded_rows; i < n; i++)
        residuals[i] = roots[i] * (y[i] - values[i]);
    double rss = f->kernels->dot(f->padded_rows, residuals, residuals);
    return isfinite(rss) ? fmax(rss, f->least_rss) : INFINITY;
}

const double *ms_draft_evaluate(ms_draft_fitter *f, const ms_draft *draft)
{
    load(f, draft);
    forward(f, draft, ON_ANYTHING);
    return f->slots[draft->size - 1];
}

double ms_draft_rss(ms_draft_fitter *f, const ms_draft *draft)
{
    ms_draft_evaluate(f, draft);
    return compute_residuals(f, draft);
}

void ms_draft_differentiate(ms_draft_fitter *f, const ms_draft *draft)
{
    ms_draft_rss(f, draft);
    backward(f, draft, ON_ANYTHING);
}

/* The products of the parameters' adjoints, with the residuals as a last column. */
static void normal_equations(ms_draft_fitter *f, size_t count, const uint8_t *nodes, double *gram)
{
    const double *columns[MAX + 1];
    for (size_t j = 0; j < count; j++)
        columns[j] = ms_node_adjoints(f, nodes[j]);
    columns[count] = f->residuals;
    memset(gram, 0, (count + 1) * (count + 1) * sizeof(double));
    f->kernels->gram(f->padded_rows, count + 1, columns, gram);
    *f->work += (double)((count + 1) * (count + 2) * f->padded_rows) / 4 + 4000;
}

/* Factors J'J, scaled to a unit diagonal, with `damping` added for the nonlinear parameters. */
static bool factor(const ms_draft_fitter *f, const uint8_t *nodes, const double *gram,
                   double damping, ms_matrix r, double *scales)
{
    for (size_t j = 0; j < r.rows; j++) {
        const double *column = gram + j * (r.rows + 1);
        if (!isfinite(column[j]))
            return false;
        scales[j] = column[j] > 1e-290 ? 1 / sqrt(column[j]) : 0;
        double *out = ms_matrix_column(r, j);
        for (size_t i = 0; i < j; i++)
            out[i] = column[i] * scales[i] * scales[j];
        out[j] = 1 + RIDGE + (f->links[nodes[j]].depends & ON_LINEAR ? 0 : damping);
    }
    return ms_matrix_cholesky(r);
}

/* Takes a Levenberg-Marquardt step, and returns about the fall in RSS that it predicts. */
static double take_step(const ms_draft_fitter *f, size_t count, const uint8_t *nodes,
                        const double *gram, double damping, ms_draft *draft)
{
    double values[MAX * MAX], scales[MAX], step[MAX], fall = 0;
    const double *gradient = gram + count * (count + 1);
    ms_matrix r = {values, count, count, count};
    if (!factor(f, nodes, gram, damping, r, scales))
        return NAN;
    for (size_t j = 0; j < count; j++)
        step[j] = gradient[j] * scales[j];
    ms_cholesky_solve(r, step);
    for (size_t j = 0; j < count; j++) {
        draft->nodes[nodes[j]].value += step[j] * scales[j];
        fall += step[j] * scales[j] * gradient[j];
    }
    return fall;
}

/* Variable projection: solves for the linear parameters, and returns the RSS. */
static double project(ms_draft_fitter *f, ms_draft *draft, size_t count, const uint8_t *linear)
{
    double rss = compute_residuals(f, draft), gram[MS_COUNT_OF(f->gram)];
    if (count == 0 || !isfinite(rss))
        return rss;
    backward(f, draft, ON_LINEAR);
    normal_equations(f, count, linear, gram);
    if (isnan(take_step(f, count, linear, gram, 0, draft)))
        return INFINITY;
    forward(f, draft, ON_LINEAR);
    return compute_residuals(f, draft);
}

double ms_draft_fit(ms_draft_fitter *f, ms_draft *draft, double wanted_rss)
{
    ms_draft_evaluate(f, draft);
    size_t count = f->parameter_count, linear_count = 0;
    if (count > MAX || count + 2 > f->rows)
        return INFINITY;
    mark_linear(f, draft, draft->size - 1);
    uint8_t linear[MAX];
    for (size_t j = 0; j < count; j++)
        if (f->links[f->parameters[j]].depends & ON_LINEAR)
            linear[linear_count++] = f->parameters[j];
    double rss = project(f, draft, linear_count, linear), damping = 1e-5, values[MAX];
    double least_fall = 2 * LEAST_GAIN / (double)f->rows;
    bool moved = true, is_stale = false;
    for (int steps = 0, failures = 0; steps < MAX_STEPS && isfinite(rss) && count > 0; steps++) {
        if (moved) {
            backward(f, draft, ON_PARAMETERS);
            normal_equations(f, count, f->parameters, f->gram);
        }
        ms_draft_values(draft, values);
        double fall = take_step(f, count, f->parameters, f->gram, damping, draft), next = INFINITY;
        bool is_flat = !(fall > least_fall * rss) || rss <= f->least_rss;
        if (!is_flat) {
            forward(f, draft, ON_PARAMETERS);
            next = project(f, draft, linear_count, linear);
            is_stale = !(next < rss);
        }
        moved = next < rss;
        if (moved) {
            double ratio = next / rss;
            rss = next;
            damping /= 10;
            if (steps >= 2 && rss * pow(ratio, PATIENCE) > wanted_rss)
                break;
            continue;
        }
        ms_draft_set_values(draft, values);
        if (is_flat && steps == 0 && !isnan(fall) && linear_count < count) {
            damping = 0; /* the damping may hide a narrow valley */
            continue;
        }
        if (is_flat || (++failures > 3 && rss > wanted_rss))
            break;
        damping = fmax(30 * damping, 1e-7);
    }
    if (is_stale && rss < wanted_rss) /* the nodes hold a rejected step's values */
        forward(f, draft, ON_PARAMETERS);
    return rss;
}

bool ms_draft_covariance(const ms_draft_fitter *f, double *covariance)
{
    size_t count = f->parameter_count;
    double scales[MAX];
    ms_matrix r = {covariance, count, count, count};
    if (count == 0 || !factor(f, f->parameters, f->gram, 0, r, scales))
        return false;
    ms_cholesky_invert(r);
    ms_matrix_mirror(r);
    for (size_t j = 0; j < count; j++)
        for (size_t i = 0; i < count; i++)
            covariance[j * count + i] *= scales[i] * scales[j];
    return true;
}

double ms_draft_tree_length(const ms_draft *draft)
{
    ms_structure structure = ms_structure_of(ms_draft_expr(draft));
    size_t symbols = ms_operator_count(structure.operators) + structure.variables + 1;
    return (double)structure.nodes * log((double)symbols) + structure.number_cost;
}

static bool has_pole(const ms_draft_fitter *f, const ms_draft *draft)
{
    for (size_t i = 0; i < draft->size; i++) {
        if (draft->nodes[i].op != MS_OP_DIV)
            continue;
        size_t divisor = draft->nodes[i - 1].op == MS_OP_SQUARE ? i - 2 : i - 1, negative = 0;
        const double *values = ms_node_values(f, divisor);
        for (size_t row = 0; row < f->rows; row++)
            negative += values[row] < 0;
        if (negative > 0 && negative < f->rows)
            return true;
    }
    return false;
}

double ms_draft_length(const ms_draft_fitter *f, const ms_draft *draft, double rss)
{
    if (!isfinite(rss))
        return INFINITY;
    double rows = (double)f->rows;
    double length = rows / 2 * log(rss) + ms_draft_tree_length(draft);
    for (size_t j = 0; j < f->parameter_count; j++) {
        double information = f->gram[j * (f->parameter_count + 2)] * rows / rss;
        length +=
            log(2 * fmax(1, fabs(draft->nodes[f->parameters[j]].value) * sqrt(information / 12)));
    }
    return length + (has_pole(f, draft) ? POLE_COST : 0);
}
