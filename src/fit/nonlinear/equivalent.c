/* A symmetry of a formula nearly always exchanges, negates or inverts one or two nonlinear
 * parameters, and the others compensate. Each such transformation is tried, with those parameters
 * fixed and the rest refitted. Unlike random starts, this does not depend on the seed. */
#include "fit/nonlinear/equivalent.h"

#include "fit/nonlinear/state.h"

#include <math.h>
#include <string.h>

#define DESCENT_TOLERANCE 1e-14 /* tight, so that equal optima tie */
/* Two estimates are equal if they agree to these fractions of their standard error or size. */
#define SAME_IN_ERRORS 0.01
#define SAME_IN_SIZE 1e-6

/* Pairs and triples of parameters are many, so these keep the cost below that of the search. */
enum { MAX_MOVED = 16, MAX_MOVED_IN_TRIPLES = 6, MAX_DESCENTS = 60, DESCENT_EVALUATIONS = 30 };

/* Transformations of a pair (a, b). The commonest come first, since descents are limited. */
typedef enum symmetry {
    NEGATE,          /* -a: the rate of a sigmoid, whose asymptotes are then exchanged */
    EXCHANGE,        /* b, a: two rates */
    NEGATE_BOTH,     /* -a, -b: the logit a + b*x */
    NEGATE_INVERT,   /* -a, 1/b: the odds b*x^a */
    EXCHANGE_INVERT, /* 1/b, 1/a: a rate and a time constant */
    /* These involve a third parameter c, which is unchanged. */
    EXCHANGE_RATIO,      /* c/b, c/a: a rate and the ratio of clearance to volume */
    EXCHANGE_DIFFERENCE, /* c - b, c - a: the same in logarithms */
    SYMMETRY_COUNT
} symmetry;

typedef struct finder {
    ms_solver *solver;
    const ms_parameter *estimates;
    uint64_t *hashes; /* for each node */
    size_t *labels;   /* for each parameter */
    size_t descents;
} finder;

/* Labels each of `values` by the first of `reference` with its magnitude; false if one has none. */
static bool label_by_magnitude(const finder *f, const double *reference, const double *values)
{
    size_t count = f->solver->count;
    for (size_t j = 0; j < count; j++) {
        size_t k = 0;
        while (k < count &&
               fabs(fabs(values[j]) - fabs(reference[k])) >
                   fmax(SAME_IN_ERRORS * f->estimates[k].se, SAME_IN_SIZE * fabs(reference[k])))
            k++;
        if (k == count)
            return false;
        f->labels[j] = k;
    }
    return true;
}

/* Whether the subtree is a product with a factor that is a parameter used nowhere else. */
static bool has_free_sign(const ms_shape *shape, size_t node)
{
    for (;; node = ms_shape_left(shape, node)) {
        ms_op op = shape->expr.nodes[node].op;
        const ms_node *factor = &shape->expr.nodes[op == MS_OP_MUL ? node - 1 : node];
        if (factor->op == MS_OP_PARAMETER && shape->roles[factor->index].uses == 1)
            return true;
        if (op != MS_OP_MUL && op != MS_OP_DIV)
            return false;
    }
}

/* Returns the node's operator, counting a difference as a sum if a parameter absorbs the sign. */
static ms_op canonical_op(const ms_shape *shape, size_t node)
{
    ms_op op = shape->expr.nodes[node].op;
    return op == MS_OP_SUB && has_free_sign(shape, node - 1) ? MS_OP_ADD : op;
}

/* Hashes the tree with its parameters labelled, ignoring the order of terms and factors. */
static uint64_t hash_tree(const finder *f)
{
    const ms_shape *shape = &f->solver->shape;
    for (size_t node = 0; node < shape->expr.count; node++) {
        const ms_node *at = &shape->expr.nodes[node];
        ms_op op = canonical_op(shape, node);
        bool commutes = op == MS_OP_ADD || op == MS_OP_MUL || op == MS_OP_MIN || op == MS_OP_MAX;
        double key[] = {op,
                        op == MS_OP_PARAMETER  ? (double)f->labels[at->index]
                        : op == MS_OP_VARIABLE ? at->index
                                               : 0,
                        at->value};
        uint64_t seed = ms_hash(0, key, sizeof key), hash = commutes ? 0 : seed;
        for (int side = 0; side < ms_op_arity(op); side++) {
            size_t child = side == 0 ? ms_shape_left(shape, node) : node - 1;
            const uint64_t *part = &f->hashes[child];
            if (!commutes)
                hash = ms_hash(hash, part, sizeof *part);
            else
                hash +=
                    canonical_op(shape, child) == op ? *part : ms_hash(seed, part, sizeof *part);
        }
        f->hashes[node] = hash;
    }
    return f->hashes[shape->expr.count - 1];
}

/* Whether `other` changes some parameter by more than its standard error, apart from changes of
 * sign and exchanges of like terms. */
static bool differs_in_meaning(const finder *f, const double *values, const double *other)
{
    bool differs = false;
    for (size_t j = 0; j < f->solver->count; j++) {
        double gap = fabs(fabs(other[j]) - fabs(values[j]));
        differs |= gap > f->estimates[j].se && gap > SAME_IN_SIZE * fabs(values[j]);
    }
    if (!differs || !label_by_magnitude(f, values, other))
        return differs;
    uint64_t hash = hash_tree(f);
    label_by_magnitude(f, values, values);
    return hash != hash_tree(f);
}

static void descend(ms_fitter *fitter, ms_point *point)
{
    ms_descent descent = {DESCENT_TOLERANCE, DESCENT_EVALUATIONS, .project = true, .exact = true};
    ms_descend(fitter, &descent, point);
}

/* Transforms parameters j and k of `from`, and fits the others on the sample of the rows. */
static void try_symmetry(finder *f, symmetry kind, size_t j, size_t k, double c, const double *from,
                         ms_point *to)
{
    ms_solver *s = f->solver;
    const double a = from[j], b = from[k];
    const double moved[SYMMETRY_COUNT][2] = {
        {-a, -a}, {b, a}, {-a, -b}, {-a, 1 / b}, {1 / b, 1 / a}, {c / b, c / a}, {c - b, c - a}};
    const double bounds[] = {s->lower[j], s->upper[j], s->lower[k], s->upper[k]};
    double *values = memcpy(to->values, from, s->count * sizeof *from);
    values[j] = moved[kind][0];
    values[k] = moved[kind][1];
    to->deviance = INFINITY;
    if (!(values[j] >= bounds[0] && values[j] <= bounds[1] && values[k] >= bounds[2] &&
          values[k] <= bounds[3]))
        return;
    s->lower[j] = s->upper[j] = values[j];
    s->lower[k] = s->upper[k] = values[k];
    to->deviance = ms_fitter_solve_linear(s->sample, values);
    bool solved = s->sample->objective.plain && s->shape.linear.count + 1 + (j != k) == s->count;
    if (!solved && to->deviance < INFINITY && f->descents++ < MAX_DESCENTS)
        descend(s->sample, to);
    s->lower[j] = bounds[0];
    s->upper[j] = bounds[1];
    s->lower[k] = bounds[2];
    s->upper[k] = bounds[3];
}

static bool is_equivalent(const finder *f, const ms_fitter *fitter, const ms_point *optimum,
                          const ms_point *other)
{
    return ms_optima_tie(fitter, optimum->deviance, other->deviance) &&
           differs_in_meaning(f, optimum->values, other->values);
}

static bool find_equivalent(finder *f, ms_indices movable, const ms_point *optimum,
                            ms_point *sampled, ms_point *other)
{
    ms_solver *s = f->solver;
    ms_point_copy(sampled, optimum, s->count);
    if (s->sample != &s->whole)
        descend(s->sample, sampled);
    const size_t n = movable.count;
    for (symmetry kind = NEGATE;
         kind < (n <= MAX_MOVED_IN_TRIPLES ? SYMMETRY_COUNT : EXCHANGE_RATIO); kind++)
        for (size_t choice = 0; choice < n * n * (kind >= EXCHANGE_RATIO ? n : 1); choice++) {
            size_t j = movable.items[choice / n % n], k = movable.items[choice % n];
            size_t third = movable.items[choice / n / n];
            if ((kind == NEGATE          ? j != k
                 : kind == NEGATE_INVERT ? j == k
                                         : j >= k) ||
                (kind >= EXCHANGE_RATIO && (third == j || third == k)))
                continue;
            try_symmetry(f, kind, j, k, sampled->values[third], sampled->values, other);
            if (!is_equivalent(f, s->sample, sampled, other))
                continue;
            descend(&s->whole, other);
            if (is_equivalent(f, &s->whole, optimum, other))
                return true;
        }
    return false;
}

static ms_status warn(const finder *f, const double *other, ms_arena *arena, ms_fit *fit)
{
    ms_task *task = f->solver->task;
    MS_TEXT(list);
    for (size_t j = 0; j < f->solver->count; j++) {
        const ms_parameter *estimate = &f->estimates[j];
        if (fabs(other[j] - estimate->value) >
            fmax(SAME_IN_ERRORS * estimate->se, SAME_IN_SIZE * fabs(estimate->value)))
            ms_text_printf(&list, "%s%s = %.6g", list.size ? ", " : "", estimate->name, other[j]);
    }
    MS_TRY(ms_text_finish(&list, task));
    return ms_warn(task, arena, &fit->warnings, "equivalent_optimum",
                   "another optimum fits equally well, with %s; the data cannot choose between the "
                   "two, so say which you mean with bounds in `where`",
                   ms_text_string(&list));
}

ms_status ms_warn_of_equivalent_optimum(ms_solver *solver, ms_arena *arena, ms_fit *fit)
{
    const ms_shape *shape = &solver->shape;
    MS_SCRATCH(scratch);
    finder f = {solver, .estimates = fit->parameters};
    bool *periodic; /* in a sinusoid, whose periods and aliases are of no interest */
    MS_ALLOC(solver->task, &scratch, periodic, solver->count);
    for (size_t k = 0; k < shape->sinusoids.count; k++)
        ms_shape_mark_subtree(shape, shape->sinusoids.items[k], periodic);
    uint32_t items[MAX_MOVED];
    ms_indices movable = {items, 0};
    for (uint32_t j = 0; j < solver->count && movable.count < MAX_MOVED; j++)
        if (!shape->roles[j].linear && !periodic[j] && isfinite(f.estimates[j].se))
            items[movable.count++] = j;
    if (movable.count == 0)
        return MODSEL_OK;

    ms_point optimum = {.deviance = fit->deviance}, sampled, other;
    MS_ALLOC(solver->task, &scratch, optimum.values, solver->count);
    MS_ALLOC(solver->task, &scratch, sampled.values, solver->count);
    MS_ALLOC(solver->task, &scratch, other.values, solver->count);
    MS_ALLOC(solver->task, &scratch, f.hashes, shape->expr.count);
    MS_ALLOC(solver->task, &scratch, f.labels, solver->count);
    for (size_t j = 0; j < solver->count; j++)
        optimum.values[j] = f.estimates[j].value;
    MS_TRY(ms_solver_prepare_search(solver));
    if (find_equivalent(&f, movable, &optimum, &sampled, &other))
        MS_TRY(warn(&f, other.values, arena, fit));
    return ms_solver_status(solver);
}
