#include "numeric/integrate/mixture.h"

#include "numeric/distributions.h"
#include "numeric/integrate/density.h"
#include "numeric/integrate/triangle.h"

#include <float.h>
#include <math.h>

/* A Student tail bounds the importance weights where the normal share has died away (Hesterberg
 * 1995). But mass beside a bound lies in a long, thin tail along that coordinate alone, which a
 * round tail hardly ever reaches. So a second kind, an arm, adds a long step in one coordinate. */
enum { STUDENT_DOF = 3 };
static const double ARM_LENGTH = 7; /* slacks */
static const double TAIL_SHARE = 0.1;

static const double NEGLIGIBLE = 16;      /* nats */
static const double MOST_ROUNDING = 1e-3; /* standard deviations */

ms_mixture ms_mixture_empty(size_t dimension)
{
    ms_mixture mixture = {.dimension = dimension};
    ms_mixture_set_tails(&mixture, TAIL_SHARE);
    return mixture;
}

void ms_mixture_set_tails(ms_mixture *mixture, double share)
{
    double d = (double)mixture->dimension;
    mixture->tail_share = share;
    mixture->normal_unit = log(1 - 2 * share) - d / 2 * MS_LOG_TWO_PI;
    mixture->student_unit = log(share) + ms_log_gamma((STUDENT_DOF + d) / 2) -
                            ms_log_gamma(STUDENT_DOF / 2.0) - d / 2 * log(STUDENT_DOF * MS_PI);
    mixture->arm_unit = log(share / d / sqrt(1 + ARM_LENGTH * ARM_LENGTH)) - d / 2 * MS_LOG_TWO_PI;
}

static void append(ms_mixture *mixture, size_t count, const ms_component *components, double share)
{
    size_t old = mixture->count;
    for (size_t k = 0; k < count; k++)
        mixture->components[mixture->count++] = components[k];
    for (size_t k = 0; old > 0 && count > 0 && k < mixture->count; k++) {
        double factor = k < old ? 1 - share : share;
        mixture->components[k].weight *= factor;
        mixture->components[k].log_unit += log(factor);
    }
}

ms_status ms_component_set_slacks(ms_component *component, ms_task *task, ms_arena *arena)
{
    size_t dimension = component->root.columns;
    double *slacks;
    MS_ALLOC(task, arena, slacks, dimension);
    for (size_t j = 0; j < dimension; j++) {
        double step[MS_MAX_DIMENSIONS] = {0};
        step[j] = 1;
        ms_triangle_solve(component->root, MS_TRANSPOSED, step);
        slacks[j] = 1 / sqrt(ms_dot(dimension, step, step));
    }
    component->slacks = slacks;
    return MODSEL_OK;
}

ms_status ms_mixture_add(ms_mixture *mixture, ms_task *task, const double *centre, ms_matrix root,
                         double share, ms_arena *arena)
{
    ms_component whole = {1, centre, root,
                          .log_unit = -ms_root_log_determinant(root, mixture->dimension)};
    MS_TRY(ms_component_set_slacks(&whole, task, arena));
    append(mixture, 1, &whole, share);
    return MODSEL_OK;
}

void ms_mixture_merge(ms_mixture *mixture, const ms_mixture *other, double share)
{
    append(mixture, other->count, other->components, share);
}

/* Returns the squared length of `whitened`. */
static double whiten(const ms_component *component, const double *point, double *whitened)
{
    double squares = 0;
    for (size_t j = 0; j < component->root.columns; j++) {
        const double *column = ms_matrix_column(component->root, j);
        double rest = point[j] - component->centre[j];
        for (size_t i = 0; i < j; i++)
            rest -= column[i] * whitened[i];
        whitened[j] = rest / column[j];
        squares += whitened[j] * whitened[j];
    }
    return squares;
}

double ms_component_distance(const ms_component *component, const double *point)
{
    double whitened[MS_MAX_DIMENSIONS];
    return whiten(component, point, whitened);
}

/* Each arm's exponent: a rank-one change of the covariance forgives most of one coordinate's
 * distance from where the others put it (Sherman and Morrison). Destroys `whitened`. */
static void measure_arms(const ms_component *component, double distance, double *whitened,
                         double *exponents)
{
    for (size_t j = component->root.columns; j-- > 0;) {
        const double *column = ms_matrix_column(component->root, j);
        double pull = whitened[j] / column[j];
        for (size_t i = 0; i < j; i++)
            whitened[i] -= column[i] * pull;
        double own = pull * component->slacks[j];
        exponents[j] = (own * own * (1 - 1 / (1 + ARM_LENGTH * ARM_LENGTH)) - distance) / 2;
    }
}

/* The total so far is `*sum` times exp(`*top`). */
static void add_term(double log_term, double *top, double *sum)
{
    if (log_term > *top) {
        *sum = *sum * exp(*top - log_term) + 1;
        *top = log_term;
    } else if (log_term > *top - NEGLIGIBLE) {
        *sum += exp(log_term - *top);
    }
}

double ms_mixture_log_density(const ms_mixture *mixture, const double *point)
{
    size_t dimension = mixture->dimension;
    double d = (double)dimension;
    double top = -INFINITY;
    double sum = 0;
    for (size_t k = 0; k < mixture->count; k++) {
        const ms_component *component = &mixture->components[k];
        double whitened[MS_MAX_DIMENSIONS];
        double distance = whiten(component, point, whitened);
        add_term(component->log_unit + mixture->normal_unit - distance / 2, &top, &sum);
        if (mixture->tail_share == 0)
            continue;
        add_term(component->log_unit + mixture->student_unit -
                     (STUDENT_DOF + d) / 2 * log(1 + distance / STUDENT_DOF),
                 &top, &sum);
        double exponents[MS_MAX_DIMENSIONS];
        measure_arms(component, distance, whitened, exponents);
        for (size_t j = 0; j < dimension; j++)
            add_term(component->log_unit + mixture->arm_unit + exponents[j], &top, &sum);
    }
    return top + log(sum);
}

const ms_component *ms_mixture_draw_offset(const ms_mixture *mixture, ms_random *random,
                                           const double *normals, double *offset)
{
    const ms_component *component = mixture->components;
    const ms_component *last = component + mixture->count - 1;
    double left = ms_random_uniform(random);
    for (; component < last && left > component->weight; component++)
        left -= component->weight;
    double stretch = 1;
    double kind = ms_random_uniform(random);
    if (kind < mixture->tail_share) {
        double squares = 0;
        for (int i = 0; i < STUDENT_DOF; i++)
            squares += pow(ms_random_normal(random), 2);
        stretch = sqrt(STUDENT_DOF / squares);
    }
    double stretched[MS_MAX_DIMENSIONS];
    for (size_t j = 0; j < mixture->dimension; j++) {
        const double *column = ms_matrix_column(component->root, j);
        stretched[j] = stretch * (normals ? normals[j] : ms_random_normal(random));
        offset[j] = 0;
        for (size_t i = 0; i <= j; i++)
            offset[j] += column[i] * stretched[i];
    }
    if (kind > 1 - mixture->tail_share) {
        size_t j = ms_random_bits(random) % mixture->dimension;
        offset[j] += ARM_LENGTH * component->slacks[j] * ms_random_normal(random);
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

/* The rounding of each coordinate is carried through the whitening. */
bool ms_component_is_resolved(const double *centre, ms_matrix root)
{
    double errors[MS_MAX_DIMENSIONS];
    for (size_t j = 0; j < root.columns; j++) {
        const double *column = ms_matrix_column(root, j);
        double squares = pow(DBL_EPSILON * centre[j], 2);
        for (size_t i = 0; i < j; i++)
            squares += pow(column[i] * (errors[i] + DBL_EPSILON), 2);
        errors[j] = sqrt(squares) / column[j];
        if (!(errors[j] < MOST_ROUNDING) || !isfinite(column[j]))
            return false;
    }
    return true;
}
