#include "select/profile.h"

#include "expr/evaluate.h"
#include "fit/learners.h"
#include "language/where.h"
#include "learner/by_group.h"
#include "likelihood/errors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* An end is found to this accuracy in tau, or in the quantity as a share of the first step. */
static const double TAU_TOLERANCE = 1e-6, STEP_TOLERANCE = 1e-9;
/* A profile that is still below the critical value this many first steps away has levelled off. */
static const double FARTHEST = 1e7;
/* A step is at most this multiple of the distance covered, so that each refit has a near start. */
static const double MAX_GROWTH = 2;
/* Aiming a little past the end brackets it sooner. */
static const double OVERSHOOT = 1.05;
enum { MAX_REFITS = 150 }; /* for one end; a smooth profile takes about six */

typedef struct held_quantity {
    ms_task *task;
    ms_profiler *profiler;
    ms_parameter estimate;
    ms_limits bounds;
    size_t parameter; /* that the constraint eliminates */
    ms_expr inverse;
    ms_expr right; /* a formula's, with a node for each of the fit's parameters */
    bool left_bounds;
    double *start; /* all the parameters, at the outermost point inside the interval */
    double *trial; /* and at the last refit */
} held_quantity;

static ms_limits bounds_of(const ms_fit *fit, size_t parameter)
{
    return parameter < fit->bound_count ? fit->bounds[parameter] : (ms_limits){-INFINITY, INFINITY};
}

/* Returns a plain node, with the held value in place of its parameter and later ones renumbered. */
static ms_node without_parameter(ms_node node, size_t parameter, double value)
{
    if (node.op == MS_OP_PARAMETER && node.index == parameter)
        return (ms_node){MS_OP_NUMBER, 0, value};
    if (node.op == MS_OP_PARAMETER)
        return (ms_node){node.op, node.index - (node.index > parameter), 0};
    return (ms_node){node.op, node.op == MS_OP_VARIABLE ? node.index : 0,
                     node.op == MS_OP_NUMBER ? node.value : 0};
}

static ms_status hold_in_formula(const held_quantity *q, double value, ms_arena *arena,
                                 const ms_learner **learner)
{
    ms_formula *formula = ms_arena_copy(arena, q->profiler->learner->formula, 1, sizeof *formula);
    MS_NEED(q->task, formula);
    MS_LIST(ms_node) nodes = {0};
    for (size_t i = 0; i < q->right.count; i++) {
        const ms_node *node = &q->right.nodes[i];
        const bool is_held = node->op == MS_OP_PARAMETER && node->index == q->parameter;
        const ms_expr part = is_held ? q->inverse : (ms_expr){node, 1};
        for (size_t k = 0; k < part.count; k++)
            MS_PUSH(q->task, arena, &nodes, without_parameter(part.nodes[k], q->parameter, value));
    }
    const ms_fit *fit = q->profiler->fit;
    ms_declaration *others;
    MS_ALLOC(q->task, arena, others, fit->parameter_count);
    for (size_t j = 0, k = 0; j < fit->parameter_count; j++)
        if (j != q->parameter) {
            others[k] = ms_declaration_default(fit->parameters[j].name);
            others[k].lower = bounds_of(fit, j).lower;
            others[k].upper = bounds_of(fit, j).upper;
            others[k++].start = q->start[j];
        }
    formula->right = (ms_expr){nodes.items, nodes.count};
    formula->parameters = others;
    formula->parameter_count = fit->parameter_count - 1;
    formula->is_expansion |= ms_predictor_is_grouped(fit->predictor);
    formula->imported = false;
    return ms_formula_learner_new(q->task, formula, arena, learner);
}

static ms_status hold_in_terms(const held_quantity *q, double value, ms_arena *arena,
                               const ms_learner **learner)
{
    ms_terms *terms = ms_arena_copy(arena, q->profiler->learner->terms, 1, sizeof *terms);
    MS_NEED(q->task, terms);
    ms_declaration *declarations;
    MS_ALLOC(q->task, arena, declarations, terms->declaration_count + 1);
    size_t count = 1;
    declarations[0] = (ms_declaration){q->estimate.name, value, -INFINITY, INFINITY, .fixed = true};
    for (size_t d = 0; d < terms->declaration_count; d++)
        if (strcasecmp(terms->declarations[d].name, q->estimate.name) != 0)
            declarations[count++] = terms->declarations[d];
    terms->declarations = declarations;
    terms->declaration_count = count;
    return ms_terms_learner_new(q->task, terms, arena, learner);
}

/* With an estimated scale, this is the root of the F statistic, as in R's profile.nls; else that of
 * the likelihood-ratio statistic. Under random effects the degrees of freedom count groups. */
static double tau_of(const ms_fit *fit, double nll)
{
    const double ratio = 2 * fmax(nll - fit->nll, 0);
    const ms_errors *errors = fit->likelihood.errors;
    if (isinf(fit->interval_dof) || (errors && errors->structure->group_count))
        return sqrt(ratio);
    return sqrt(fit->interval_dof * expm1(ratio / (double)fit->rows));
}

/* Keeps a formula's estimates in `trial`, and says whether the eliminated one is within bounds. */
static ms_status keep_estimates(held_quantity *q, const ms_learner *held, const ms_fit *refit,
                                double value, bool *feasible)
{
    const size_t count = q->profiler->fit->parameter_count;
    /* The estimates of a centred formula are not those of the typed one. */
    const bool as_typed = ms_expr_equal(refit->predictor->expr, held->formula->right);
    for (size_t j = 0, k = 0; j < count; j++)
        q->trial[j] = j == q->parameter ? value
                      : as_typed        ? refit->parameters[k++].value
                                        : q->start[j];
    double eliminated;
    MS_TRY(ms_expr_evaluate(q->task, q->inverse, q->trial, q->profiler->request->data->table,
                            ms_rows_all(1), &eliminated));
    const ms_limits bounds = bounds_of(q->profiler->fit, q->parameter);
    *feasible = eliminated >= bounds.lower && eliminated <= bounds.upper;
    q->left_bounds |= !*feasible;
    return MODSEL_OK;
}

/* Finds |tau| at a value of the quantity. It is infinite where the model cannot be fitted. */
static ms_status refit_at(held_quantity *q, double value, double *tau)
{
    MS_SCRATCH(scratch);
    ms_task *task = q->task;
    ms_profiler *profiler = q->profiler;
    const ms_learner *held;
    MS_TRY(profiler->learner->formula ? hold_in_formula(q, value, &scratch, &held)
                                      : hold_in_terms(q, value, &scratch, &held));
    ms_request request = {.data = profiler->request->data, .rows = profiler->request->rows};
    MS_TRY(ms_request_under(task, &profiler->fit->likelihood, &scratch, &request));
    const ms_options *options = task->options;
    ms_options one_descent = *options;
    one_descent.starts = 1;
    ms_fit refit = ms_fit_blank(request.rows.count);
    task->options = &one_descent;
    const ms_status status = ms_learner_fit(held, task, &request, &scratch, &refit);
    task->options = options;
    MS_TRY(status);
    bool feasible = ms_fit_usable(&refit) && isfinite(refit.nll);
    if (feasible && held->formula)
        MS_TRY(keep_estimates(q, held, &refit, value, &feasible));
    *tau = feasible ? tau_of(profiler->fit, refit.nll) : INFINITY;
    if (feasible && refit.nll < profiler->least_nll) {
        profiler->least_nll = refit.nll;
        profiler->least_name = q->estimate.name;
        profiler->least_value = value;
    }
    return MODSEL_OK;
}

/* A point of one side's search: its distance from the estimate, and |tau| less the critical value.
 */
typedef struct side_point {
    double distance;
    double excess;
} side_point;

/* Steps outwards until the end is bracketed, and then closes in by the Illinois method. Every refit
 * starts from the inside, so that the profile follows the valley of the estimate. */
static ms_status find_end(held_quantity *q, int side, ms_arena *arena, ms_profile *profile,
                          double *end)
{
    const ms_fit *fit = q->profiler->fit;
    const double critical = q->profiler->critical_value, centre = q->estimate.value;
    const double bound = side < 0 ? q->bounds.lower : q->bounds.upper;
    const double room = side * (bound - centre);
    const double error = q->estimate.se > 0 ? q->estimate.se : 1 / q->estimate.root_information;
    const double first = isnormal(error) ? error * critical / 3 : centre ? fabs(centre) / 10 : 1;
    const double resolution = fmax(STEP_TOLERANCE * first, 4 * DBL_EPSILON * fabs(centre));
    for (size_t j = 0; j < fit->parameter_count; j++)
        q->start[j] = fit->parameters[j].value;
    side_point inner = {0, -critical}, outer = {INFINITY, INFINITY};
    double distance = fmin(first, room), inner_weight = 1, outer_weight = 1;
    bool was_inside = false;
    *end = bound;
    for (int refits = 0; inner.distance < room; refits++) {
        if (refits == MAX_REFITS) {
            profile->exists = false;
            break;
        }
        const double value = distance == room ? bound : centre + side * distance;
        const bool confirms = distance == outer.distance;
        double tau;
        MS_TRY(refit_at(q, value, &tau));
        const side_point point = {distance, tau - critical}, before = inner;
        const bool inside = point.excess < 0;
        if (isfinite(tau))
            MS_PUSH(q->task, arena, &profile->points, ((ms_profile_point){value, side * tau}));
        if (fabs(point.excess) < TAU_TOLERANCE || (confirms && !inside)) {
            *end = confirms && !inside ? centre + side * inner.distance : value;
            /* Refits that fail at the estimate itself say nothing of the interval. */
            profile->exists &= inner.distance > 0 || q->left_bounds || !confirms;
            break;
        }
        if (inside)
            memcpy(q->start, q->trial, fit->parameter_count * sizeof *q->start);
        *(inside ? &inner : &outer) = point;
        inner_weight = !inside && !was_inside ? inner_weight / 2 : 1;
        outer_weight = inside && was_inside && isfinite(outer.distance) ? outer_weight / 2 : 1;
        was_inside = inside;
        if (confirms)
            outer = (side_point){INFINITY, INFINITY};
        const double width = outer.distance - inner.distance;
        if (isinf(width)) {
            if (inner.distance > FARTHEST * first && isinf(room)) {
                *end = NAN;
                break;
            }
            const double slope = (inner.excess - before.excess) / (distance - before.distance);
            const double step = slope > 0 ? -OVERSHOOT * inner.excess / slope : INFINITY;
            distance = distance > FARTHEST * first
                           ? room
                           : fmin(room, distance + fmin(step, MAX_GROWTH * fmax(distance, first)));
        } else if (width <= fmax(resolution, STEP_TOLERANCE * inner.distance)) {
            /* A jump is either real, or comes of a poor start, which a refit from here shows. */
            distance = outer.distance;
        } else {
            const double below = -inner.excess * inner_weight, above = outer.excess * outer_weight;
            distance = inner.distance + width * (above > critical ? 0.5 : below / (below + above));
        }
    }
    return MODSEL_OK;
}

static int by_value(const void *a, const void *b)
{
    const ms_profile_point *first = a, *second = b;
    return (first->value > second->value) - (first->value < second->value);
}

static ms_status trace(held_quantity *q, ms_arena *arena, ms_profile *profile)
{
    MS_SCRATCH(scratch);
    MS_ALLOC(q->task, &scratch, q->start, q->profiler->fit->parameter_count);
    MS_ALLOC(q->task, &scratch, q->trial, q->profiler->fit->parameter_count);
    const ms_predictor *predictor = q->profiler->fit->predictor;
    if (ms_predictor_is_grouped(predictor))
        MS_TRY(ms_grouped_expand(q->task, predictor, &scratch, &q->right));
    else if (q->profiler->learner->formula)
        q->right = q->profiler->learner->formula->right;
    *profile = (ms_profile){.exists = true};
    MS_PUSH(q->task, arena, &profile->points, ((ms_profile_point){q->estimate.value, 0}));
    MS_TRY(find_end(q, -1, arena, profile, &profile->ends.lower));
    MS_TRY(find_end(q, 1, arena, profile, &profile->ends.upper));
    qsort(profile->points.items, profile->points.count, sizeof *profile->points.items, by_value);
    return MODSEL_OK;
}

ms_status ms_profile_parameter(ms_task *task, ms_profiler *profiler, size_t parameter,
                               ms_arena *arena, ms_profile *profile)
{
    const ms_fit *fit = profiler->fit;
    const ms_node itself = {MS_OP_PARAMETER, (uint32_t)parameter, 0};
    held_quantity q = {task,
                       profiler,
                       fit->parameters[parameter],
                       bounds_of(fit, parameter),
                       parameter,
                       .inverse = {&itself, 1}};
    return trace(&q, arena, profile);
}

ms_status ms_profile_function(ms_task *task, ms_profiler *profiler, const ms_parameter *estimate,
                              size_t parameter, ms_expr inverse, ms_arena *arena,
                              ms_profile *profile)
{
    held_quantity q = {task,      profiler,          *estimate, {-INFINITY, INFINITY},
                       parameter, .inverse = inverse};
    MS_TRY(trace(&q, arena, profile));
    for (size_t i = 0; q.left_bounds && i < inverse.count; i++)
        profile->exists &=
            inverse.nodes[i].op != MS_OP_PARAMETER || inverse.nodes[i].index == parameter;
    return MODSEL_OK;
}
