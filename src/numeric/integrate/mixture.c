#include "numeric/integrate/mixture.h"

#include "numeric/distributions.h"
#include "numeric/integrate/density.h"
#include "numeric/integrate/triangle.h"

#include <float.h>
#include <math.h>

/* A Student t component bounds the importance weights in the normal's tails (Hesterberg 1995). But
 * mass beside a bound lies in a long, thin tail along one coordinate, which an elliptical tail
 * seldom reaches. So an axial component inflates the variance of one coordinate. */
enum { STUDENT_DOF = 3 }; /* This is the smallest whole number that leaves a finite variance. */
static const double AXIAL_SCALE = 7;   /* conditional standard deviations */
static const double TAIL_WEIGHT = 0.1; /* for each kind of tail, so most draws stay normal */

static const double NEGLIGIBLE = 16;     /* nats: a term below 1e-7 of the largest is skipped */
static const double MAX_ROUNDING = 1e-3; /* the error allowed in a draw, in standard deviations */

ms_mixture ms_mixture_empty(size_t dimension)
{
    ms_mixture mixture = {.dimension = dimension};
    ms_mixture_set_tails(&mixture, TAIL_WEIGHT);
    return mixture;
}

void ms_mixture_set_tails(ms_mixture *mixture, double weight)
{
    double d = (double)mixture->dimension;
    mixture->tail_weight = weight;
    mixture->log_normal_constant = log(1 - 2 * weight) - d / 2 * MS_LOG_TWO_PI;
    mixture->log_student_constant = log(weight) + ms_log_gamma((STUDENT_DOF + d) / 2) -
                                    ms_log_gamma(STUDENT_DOF / 2.0) -
                                    d / 2 * log(STUDENT_DOF * MS_PI);
    mixture->log_axial_constant =
        log(weight / d / sqrt(1 + AXIAL_SCALE * AXIAL_SCALE)) - d / 2 * MS_LOG_TWO_PI;
}

static void append(ms_mixture *mixture, size_t count, const ms_component *components, double weight)
{
    size_t old = mixture->count;
    for (size_t k = 0; k < count; k++)
        mixture->components[mixture->count++] = components[k];
    for (size_t k = 0; old > 0 && count > 0 && k < mixture->count; k++) {
        double factor = k < old ? 1 - weight : weight;
        mixture->components[k].weight *= factor;
        mixture->components[k].log_scale += log(factor);
    }
}

ms_status ms_component_set_conditional_sds(ms_component *component, ms_task *task, ms_arena *arena)
{
    size_t dimension = component->root.columns;
    double *conditional_sds;
    MS_ALLOC(task, arena, conditional_sds, dimension);
    for (size_t j = 0; j < dimension; j++) {
        double step[MS_MAX_DIMENSIONS] = {0};
        step[j] = 1;
        ms_triangle_solve(component->root, MS_TRANSPOSED, step);
        conditional_sds[j] = 1 / sqrt(ms_dot(dimension, step, step));
    }
    component->conditional_sds = conditional_sds;
    return MODSEL_OK;
}

ms_status ms_mixture_add(ms_mixture *mixture, ms_task *task, const double *centre, ms_matrix root,
                         double weight, ms_arena *arena)
{
    ms_component component = {1, centre, root,
                              .log_scale = -ms_root_log_determinant(root, mixture->dimension)};
    MS_TRY(ms_component_set_conditional_sds(&component, task, arena));
    append(mixture, 1, &component, weight);
    return MODSEL_OK;
}

void ms_mixture_merge(ms_mixture *mixture, const ms_mixture *other, double weight)
{
    append(mixture, other->count, other->components, weight);
}

/* Returns the squared length of `whitened`. */
static double whiten(const ms_component *component, const double *point, double *whitened)
{
    double squares = 0;
    for (size_t j = 0; j < component->root.columns; j++) {
        const double *column = ms_matrix_column(component->root, j);
        double residual = point[j] - component->centre[j];
        for (size_t i = 0; i < j; i++)
            residual -= column[i] * whitened[i];
        whitened[j] = residual / column[j];
        squares += whitened[j] * whitened[j];
    }
    return squares;
}

double ms_component_distance(const ms_component *component, const double *point)
{
    double whitened[MS_MAX_DIMENSIONS];
    return whiten(component, point, whitened);
}

/* The exponent of each axial component, whose covariance is a rank-one update that the
 * Sherman-Morrison formula inverts. Destroys `whitened`. */
static void axial_exponents(const ms_component *component, double distance, double *whitened,
                            double *exponents)
{
    for (size_t j = component->root.columns; j-- > 0;) {
        const double *column = ms_matrix_column(component->root, j);
        double gradient = whitened[j] / column[j];
        for (size_t i = 0; i < j; i++)
            whitened[i] -= column[i] * gradient;
        double standardised = gradient * component->conditional_sds[j];
        exponents[j] =
            (standardised * standardised * (1 - 1 / (1 + AXIAL_SCALE * AXIAL_SCALE)) - distance) /
            2;
    }
}

/* One step of a running log-sum-exp, whose total is `*sum` times exp(`*max_log`). */
static void add_term(double log_term, double *max_log, double *sum)
{
    if (log_term > *max_log) {
        *sum = *sum * exp(*max_log - log_term) + 1;
        *max_log = log_term;
    } else if (log_term > *max_log - NEGLIGIBLE) {
        *sum += exp(log_term - *max_log);
    }
}

double ms_mixture_log_density(const ms_mixture *mixture, const double *point)
{
    size_t dimension = mixture->dimension;
    double d = (double)dimension;
    double max_log = -INFINITY;
    double sum = 0;
    for (size_t k = 0; k < mixture->count; k++) {
        const ms_component *component = &mixture->components[k];
        double whitened[MS_MAX_DIMENSIONS];
        double distance = whiten(component, point, whitened);
        add_term(component->log_scale + mixture->log_normal_constant - distance / 2, &max_log,
                 &sum);
        if (mixture->tail_weight == 0)
            continue;
        add_term(component->log_scale + mixture->log_student_constant -
                     (STUDENT_DOF + d) / 2 * log(1 + distance / STUDENT_DOF),
                 &max_log, &sum);
        double exponents[MS_MAX_DIMENSIONS];
        axial_exponents(component, distance, whitened, exponents);
        for (size_t j = 0; j < dimension; j++)
            add_term(component->log_scale + mixture->log_axial_constant + exponents[j], &max_log,
                     &sum);
    }
    return max_log + log(sum);
}

const ms_component *ms_mixture_draw_offset(const ms_mixture *mixture, ms_random *random,
                                           const double *normals, double *offset)
{
    const ms_component *component = mixture->components;
    const ms_component *last = component + mixture->count - 1;
    double remaining = ms_random_uniform(random);
    for (; component < last && remaining > component->weight; component++)
        remaining -= component->weight;
    double scale = 1;
    double kind = ms_random_uniform(random);
    if (kind < mixture->tail_weight) {
        double squares = 0;
        for (int i = 0; i < STUDENT_DOF; i++)
            squares += pow(ms_random_normal(random), 2);
        scale = sqrt(STUDENT_DOF / squares);
    }
    double scaled[MS_MAX_DIMENSIONS];
    for (size_t j = 0; j < mixture->dimension; j++) {
        const double *column = ms_matrix_column(component->root, j);
        scaled[j] = scale * (normals ? normals[j] : ms_random_normal(random));
        offset[j] = 0;
        for (size_t i = 0; i <= j; i++)
            offset[j] += column[i] * scaled[i];
    }
    if (kind > 1 - mixture->tail_weight) {
        size_t j = ms_random_bits(random) % mixture->dimension;
        offset[j] += AXIAL_SCALE * component->conditional_sds[j] * ms_random_normal(random);
    }
    return component;
}

void ms_mixture_draw(const ms_mixture *mixture, ms_random *random, const double *normals,
                     double *point)
{
    const ms_component *component = ms_mixture_draw_offset(mixture, random, normals, point);
    for (size_t j = 0; j < mixture->dimension; j++)
        point[j] += component->centre[j];
}

/* Propagates the rounding error of each coordinate through the whitening. */
bool ms_component_is_resolved(const double *centre, ms_matrix root)
{
    double errors[MS_MAX_DIMENSIONS];
    for (size_t j = 0; j < root.columns; j++) {
        const double *column = ms_matrix_column(root, j);
        double squares = pow(DBL_EPSILON * centre[j], 2);
        for (size_t i = 0; i < j; i++)
            squares += pow(column[i] * (errors[i] + DBL_EPSILON), 2);
        errors[j] = sqrt(squares) / column[j];
        if (!(errors[j] < MAX_ROUNDING) || !isfinite(column[j]))
            return false;
    }
    return true;
}
