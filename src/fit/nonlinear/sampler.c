/* Target scales propagate from the root to the parameters. Each operator sets those of its
 * operands: the argument of exp() should vary by a few units, that of log() keep its sign, and that
 * of a comparison cross zero. The probabilities below are heuristic: they favour the usual case and
 * leave every other reachable. */
#include "fit/nonlinear/sampler_state.h"

/* A rectified or squared wave shows in the periodogram at twice its frequency. */
#define HALF_FREQUENCY_CHANCE 0.2
/* A product of two waves shows at the sum and the difference of their frequencies. */
#define BEAT_CHANCE 0.5
#define RANDOM_ROW_CHANCE 0.4     /* a magnitude is that of a random row, */
#define SMALLEST_ROW_QUANTILE 0.8 /* or the smallest, for uniform deviates above this */
#define HIGH_RESIDUAL_CHANCE 0.4  /* a crossing is put where the fit is poor */
#define SMALL_JITTER_CHANCE 0.8   /* and mostly stays close to its row */
#define SMALL_JITTER 0.01
#define SATURATION_CHANCE 0.55       /* a shift is of the operand's size, as in x/(k + x) */
#define POSITIVE_SHIFT_QUANTILE 0.88 /* a sum of one sign is mostly positive */
#define VARIATION_CHANCE 0.7   /* curvature depends on an argument's variation more than its size */
#define MATCH_LEVEL_CHANCE 0.7 /* an exponential mostly passes through its target size */
#define ALTERNATIVE_CHANCE 0.3 /* of the less usual of two ways to meet a target */
#define LOG_FREQUENCY_CHANCE 0.4 /* log-uniform frequencies cover the low end */
#define MIN_CYCLES 0.1           /* a slower sinusoid is nearly a straight line */
#define MIN_BUMP_CYCLES 0.5      /* one arch spans the bump */
#define MAX_BASE 1e3 /* a base beyond this or its reciprocal suggests an unsuitable exponent */
/* Ranges of log-uniform factors. */
#define HALF_SATURATION 0.2, 8  /* times the operand's size */
#define POLE_DISTANCE 3e-3, 10  /* from the data to the zero of a sum, in ranges of the data */
#define TERM_RATIO 0.2, 5       /* neither term of a sum is negligible */
#define BRANCH_RADIANS 0.1, 2   /* within one branch of tan, asin or acos */
#define LOG_ARGUMENT 0.3, 30    /* on both sides of 1, where log(1 + x) bends */
#define RESPONSE_RATIO 0.3, 1.5 /* the formula is about as large as the response */

/* exp() and tanh() are nearly linear below the usual range, and saturate above it. */
static const ms_scale_mixture CURVED_ARGUMENTS = {0.4, 8, 0.03, 60};
/* The chance that a shift puts a crossing among the data. */
static const double CROSSING_CHANCE[] = {0.5 /* any sign */, 0.9 /* crosses */, 0.1 /* one sign */};

enum {
    FAST_CYCLES = 3,
    MAX_RANDOM_CYCLES = 4096 /* a random frequency seldom hits among more; the periodogram does */
};

typedef enum { ANY_SIGN, CROSSES, ONE_SIGN } sign_pattern;
typedef enum { BY_SIZE, BY_VARIATION, BY_RANGE } measure;

typedef struct target_scale {
    double size; /* NaN for any */
    sign_pattern sign;
    measure measure;
    double level; /* that a crossing crosses */
} target_scale;

static size_t random_index(ms_sampler *d, size_t count)
{
    return (size_t)(uniform(d) * (double)count);
}

static void range_of(const double *values, double *min, double *max)
{
    *min = INFINITY;
    *max = -INFINITY;
    for (size_t lane = 0; lane < MS_PROBE_ROWS; lane++) {
        *min = values[lane] < *min && values[lane] > -INFINITY ? values[lane] : *min;
        *max = values[lane] > *max && values[lane] < INFINITY ? values[lane] : *max;
    }
}

/* The largest, the smallest or any of the node's sizes: data may span decades. */
static double size_of(ms_sampler *d, size_t node, measure how)
{
    const double *values = d->probe.values[node];
    double min, max, origin = 0;
    range_of(values, &min, &max);
    if (how == BY_RANGE && max > min)
        return max - min;
    if (how == BY_VARIATION && max > min)
        origin = min > 0 ? min : max < 0 ? max : 0;
    double largest = fmax(max - origin, origin - min), size = largest, pick = uniform(d);
    if (d->feature) /* A feature has a single scale. */
        return largest > 0 ? largest : 1;
    if (pick < RANDOM_ROW_CHANCE)
        size = fabs(values[(size_t)(pick / RANDOM_ROW_CHANCE * MS_PROBE_ROWS)] - origin);
    for (size_t lane = 0; pick > SMALLEST_ROW_QUANTILE && lane < MS_PROBE_ROWS; lane++)
        if (values[lane] != origin && fabs(values[lane] - origin) < size)
            size = fabs(values[lane] - origin);
    return size > 0 && size < INFINITY ? size : largest > 0 ? largest : 1;
}

static void propagate(ms_sampler *d, size_t node, target_scale goal);

/* The constant to add to `sign` times the node. */
static double shift_for(ms_sampler *d, size_t node, double sign, target_scale goal)
{
    const double *values = d->probe.values[node];
    double min, max;
    range_of(values, &min, &max);
    double low = sign > 0 ? min : -max, spread = max > min ? max - min : fabs(max);
    if ((d->feature && goal.sign == CROSSES) || chance(d, CROSSING_CHANCE[goal.sign])) {
        size_t lane =
            random_index(d, chance(d, HIGH_RESIDUAL_CHANCE) ? MS_PROBE_FOCUSED : MS_PROBE_ROWS);
        double jitter = (uniform(d) - 0.5) * (chance(d, SMALL_JITTER_CHANCE) ? SMALL_JITTER : 1);
        /* A phase: within a quarter of a period, in the node's own units. */
        if (goal.measure == BY_RANGE)
            return goal.level - sign * values[lane] +
                   (uniform(d) - 0.5) * spread / d->wave_cycles / 2;
        return goal.level - sign * values[lane] + jitter * size_of(d, node, BY_VARIATION);
    }
    double pick = uniform(d);
    if (pick < SATURATION_CHANCE && low >= 0)
        return size_of(d, node, BY_SIZE) * log_uniform(d, HALF_SATURATION);
    double margin = spread * log_uniform(d, POLE_DISTANCE);
    return pick < POSITIVE_SHIFT_QUANTILE ? margin - low : -margin - low - spread;
}

/* Handles sums and comparisons. */
static void propagate_sum(ms_sampler *d, size_t node, target_scale goal)
{
    ms_op op = d->shape->expr.nodes[node].op;
    size_t left = ms_shape_left(d->shape, node), right = node - 1;
    const ms_branch *branches = d->shape->branches;
    bool left_shifts = !branches[left].has_variable && has_unset_parameter(d, left);
    bool right_shifts = !branches[right].has_variable && has_unset_parameter(d, right);
    if (left_shifts || right_shifts) {
        size_t varying = left_shifts ? right : left;
        propagate(d, varying, goal);
        if (!ms_op_is_sum(op))
            goal = (target_scale){.sign = CROSSES};
        double shift = shift_for(d, varying, op != MS_OP_ADD && left_shifts ? -1 : 1, goal);
        ms_sample_subtree(d, left_shifts ? left : right,
                          op != MS_OP_ADD && right_shifts ? -shift : shift, false);
        return;
    }
    bool right_first = !has_unset_parameter(d, right) || (d->scalable[left] && !d->scalable[right]);
    size_t first = right_first ? right : left;
    propagate(d, first, goal);
    if (!d->scalable[first] || !has_unset_parameter(d, right_first ? left : right) ||
        isnan(goal.size))
        goal.size = size_of(d, first, goal.measure) * log_uniform(d, TERM_RATIO);
    if (!ms_op_is_sum(op))
        goal = (target_scale){goal.size, CROSSES, BY_SIZE,
                              d->probe.values[first][random_index(d, MS_PROBE_ROWS)]};
    propagate(d, right_first ? left : right, goal);
}

static void propagate_product(ms_sampler *d, size_t node, target_scale goal)
{
    ms_op op = d->shape->expr.nodes[node].op;
    size_t left = ms_shape_left(d->shape, node), right = node - 1;
    const ms_branch *branches = d->shape->branches;
    /* The operand that sets the size goes last. */
    int left_priority =
        has_unset_parameter(d, left) * (1 + d->scalable[left] * (2 - branches[left].has_variable));
    int right_priority = has_unset_parameter(d, right) *
                         (1 + d->scalable[right] * (2 - branches[right].has_variable));
    bool last_left = left_priority >= right_priority;
    size_t first = last_left ? right : left, last = last_left ? left : right;
    target_scale denominator = {NAN, ONE_SIGN, BY_SIZE, 0},
                 factor = {NAN, goal.sign, goal.measure, 0};
    propagate(d, first, is_ratio(op) && first == right ? denominator : factor);

    bool divides = is_ratio(op) && last == right;
    double size = size_of(d, first, branches[last].has_variable ? BY_SIZE : goal.measure);
    if (is_ratio(op) && first == right && branches[first].has_variable && goal.measure != BY_SIZE) {
        /* As in exp(b/(x + c)): it is the reciprocal whose change counts. */
        for (size_t lane = 0; lane < MS_PROBE_ROWS; lane++)
            d->probe.values[node][lane] = 1 / d->probe.values[first][lane];
        size = 1 / size_of(d, node, goal.measure);
    }
    target_scale rest = divides ? denominator : factor;
    rest.size = ms_invert_operator(op, goal.size, size, last_left);
    propagate(d, last, rest);
}

/* An argument over which a curve such as exp() or tanh() bends. */
static target_scale curved_argument(ms_sampler *d, double scale)
{
    double size = draw_scale(d, CURVED_ARGUMENTS);
    return (target_scale){size * scale, CROSSES,
                          chance(d, VARIATION_CHANCE) ? BY_VARIATION : BY_SIZE, 0};
}

/* The target for an exponent that gives the power its target size. */
static target_scale exponent_for(ms_sampler *d, target_scale goal, double log_base)
{
    target_scale exponent = curved_argument(d, 1 / fabs(log_base));
    if (goal.size > 0 && chance(d, MATCH_LEVEL_CHANCE))
        exponent.level = log(goal.size) / log_base;
    if (fabs(exponent.level) > exponent.size && chance(d, ALTERNATIVE_CHANCE))
        exponent = (target_scale){fabs(exponent.level), CROSSES, BY_SIZE, exponent.level};
    return exponent;
}

static void propagate_power(ms_sampler *d, size_t node, target_scale goal)
{
    size_t base = ms_shape_left(d->shape, node), exponent = node - 1;
    bool fixed = !has_unset_parameter(d, exponent),
         varies = d->shape->branches[exponent].has_variable;
    if (!varies && !fixed && chance(d, ALTERNATIVE_CHANCE)) {
        /* In exp(b log a), the exponent must be scaled to the log of the base. */
        propagate(d, base, (target_scale){NAN, chance(d, 0.5) ? CROSSES : ONE_SIGN, BY_SIZE, 1});
        for (size_t lane = 0; lane < MS_PROBE_ROWS; lane++)
            d->probe.values[node][lane] = log(fabs(d->probe.values[base][lane]));
        target_scale argument = curved_argument(d, 1);
        double power = argument.size / size_of(d, node, argument.measure);
        ms_sample_subtree(d, exponent, chance(d, 0.5) ? power : -power, false);
    } else if (!varies) {
        ms_sample_subtree(d, exponent, draw_scale(d, MS_EXPONENTS), true);
        double power = d->probe.values[exponent][0];
        bool any_sign = d->shape->expr.nodes[node].op == MS_OP_POWABS ||
                        (fixed && power > 0 && power == floor(power));
        double size = pow(goal.size, 1 / power);
        if (!fixed && !(size > 1 / MAX_BASE && size < MAX_BASE) && chance(d, ALTERNATIVE_CHANCE))
            size = 1;
        propagate(d, base, (target_scale){size, any_sign ? CROSSES : ONE_SIGN, BY_SIZE, 0});
    } else if (!d->shape->branches[base].has_variable && has_unset_parameter(d, base)) {
        propagate(d, exponent, (target_scale){chance(d, 0.5) ? NAN : 1, ANY_SIGN, BY_SIZE, 0});
        target_scale argument = exponent_for(d, goal, 1);
        double rate = argument.size / size_of(d, exponent, argument.measure);
        ms_sample_subtree(d, base, exp(chance(d, 0.5) ? rate : -rate), false);
    } else {
        propagate(d, base, (target_scale){NAN, ONE_SIGN, BY_SIZE, 0});
        double log_base = log(size_of(d, base, BY_SIZE));
        propagate(d, exponent, exponent_for(d, goal, log_base == 0 ? 1 : log_base));
    }
}

static double random_cycles(ms_sampler *d)
{
    double max = fmax(ms_sampler_max_cycles(d), 1);
    if (d->feature && d->feature->cycles == 0)
        return log_uniform(d, MIN_BUMP_CYCLES, fmin(max, (double)d->feature->rows.count / 2));
    if (d->fast_waves)
        return FAST_CYCLES + (max - FAST_CYCLES) * uniform(d);
    return chance(d, LOG_FREQUENCY_CHANCE) ? log_uniform(d, MIN_CYCLES, max) : max * uniform(d);
}

static target_scale wave_argument(ms_sampler *d, double cycles)
{
    d->wave_cycles = cycles;
    return (target_scale){2 * M_PI * cycles, CROSSES, BY_RANGE, 0};
}

static target_scale operand_target(ms_sampler *d, ms_op op, target_scale goal)
{
    switch (op) {
    case MS_OP_NEG:
        return (target_scale){goal.size, goal.sign, goal.measure, -goal.level};
    case MS_OP_EXP:
    case MS_OP_EXPM1:
        return exponent_for(d, goal, 1);
    case MS_OP_SIN:
    case MS_OP_COS:
        return wave_argument(d, random_cycles(d));
    case MS_OP_TAN:
    case MS_OP_ASIN:
    case MS_OP_ACOS:
        return wave_argument(d, log_uniform(d, BRANCH_RADIANS) / (2 * M_PI));
    case MS_OP_SQUARE:
    case MS_OP_CUBE:
    case MS_OP_CBRT:
    case MS_OP_ABS:
    case MS_OP_RELU:
        return (target_scale){ms_invert_operator(op, goal.size, 0, true), CROSSES, BY_SIZE, 0};
    case MS_OP_SQRT:
    case MS_OP_SQRTABS:
    case MS_OP_INV:
    case MS_OP_GPLEARN_INV:
        return (target_scale){ms_invert_operator(op, goal.size, 0, true), ONE_SIGN, BY_SIZE, 0};
    case MS_OP_LOG:
    case MS_OP_LOG10:
    case MS_OP_LOG2:
    case MS_OP_LOG1P:
    case MS_OP_LOGABS:
    case MS_OP_GPLEARN_LOG:
    case MS_OP_GOMEA_LOG:
    case MS_OP_GAMMA:
        return (target_scale){log_uniform(d, LOG_ARGUMENT), ONE_SIGN, BY_SIZE, 0};
    default:
        return curved_argument(d, 1);
    }
}

static void propagate(ms_sampler *d, size_t node, target_scale goal)
{
    ms_op op = d->shape->expr.nodes[node].op;
    if (!d->shape->branches[node].has_variable || !has_unset_parameter(d, node)) {
        ms_sample_subtree(d, node, goal.size,
                          goal.sign != ONE_SIGN || chance(d, ALTERNATIVE_CHANCE));
        return;
    }
    if (ms_op_arity(op) == 1) {
        propagate(d, node - 1, operand_target(d, op, goal));
    } else if (op == MS_OP_MUL || is_ratio(op)) {
        propagate_product(d, node, goal);
    } else if (is_power(op)) {
        propagate_power(d, node, goal);
    } else if (op == MS_OP_COND) {
        propagate(d, ms_shape_left(d->shape, node), curved_argument(d, 1));
        propagate(d, node - 1, goal);
    } else {
        propagate_sum(d, node, goal);
    }
    ms_probe_evaluate(&d->probe, node, d->values);
}

static bool shares_parameter(const ms_shape *shape, size_t node)
{
    for (size_t i = shape->branches[node].first; i < node; i++)
        if (shape->expr.nodes[i].op == MS_OP_PARAMETER &&
            shape->roles[shape->expr.nodes[i].index].uses > 1)
            return true;
    return false;
}

/* A wave fixes the scale of its parameters better than their other uses do, such as the divisor of
 * sin(k*x)/(k*x), so it is drawn before them. A frequency from the periodogram goes to any one
 * wave, since it may be that of a harmonic. */
static void draw_waves_first(ms_sampler *d)
{
    ms_indices waves = d->shape->waves;
    double cycles = d->feature ? d->feature->cycles : 0, next = 0;
    size_t first = cycles > 0 ? random_index(d, waves.count) : 0;
    if (cycles > 0 && d->feature->partner > 0 && waves.count > 1 && chance(d, BEAT_CHANCE)) {
        next = fabs(cycles - d->feature->partner) / 2;
        cycles = (cycles + d->feature->partner) / 2;
    } else if (cycles > 0 && chance(d, HALF_FREQUENCY_CHANCE)) {
        cycles /= 2;
    }
    for (size_t k = 0; k < waves.count; k++) {
        size_t wave = waves.items[(first + k) % waves.count];
        if (cycles > 0 && has_unset_parameter(d, wave)) {
            propagate(d, wave - 1, wave_argument(d, cycles));
            cycles = next;
            next = 0;
        } else if (shares_parameter(d->shape, wave)) {
            propagate(d, wave - 1, wave_argument(d, random_cycles(d)));
        }
    }
}

void ms_sampler_draw(ms_sampler *sampler, ms_random *random, bool bounded, double *values)
{
    sampler->bounded = bounded;
    sampler->random = random;
    sampler->values = values;
    if (sampler->feature)
        ms_probe_pick_within(&sampler->probe, random, sampler->feature->rows);
    else
        ms_probe_pick(&sampler->probe, random);
    draw_waves_first(sampler);
    double size = sampler->probe.response * log_uniform(sampler, RESPONSE_RATIO);
    double level = ms_working_response(sampler->probe.target,
                                       random_index(sampler, sampler->probe.target->rows.count));
    propagate(sampler, sampler->shape->expr.count - 1,
              (target_scale){size, ANY_SIGN, BY_SIZE, isfinite(level) ? level : 0});
    for (size_t j = 0; j < sampler->shape->parameter_count; j++)
        if (isnan(values[j]))
            ms_sample_parameter(sampler, j, 1, false);
}

void ms_sampler_focus(ms_sampler *sampler, const double *fitted)
{
    ms_probe_focus(&sampler->probe, fitted);
}

void ms_sampler_set_feature(ms_sampler *sampler, const ms_feature *feature)
{
    sampler->feature = feature;
}

void ms_sampler_exclude_low_frequencies(ms_sampler *sampler, bool fast)
{
    sampler->fast_waves = fast && sampler->probe.nyquist > FAST_CYCLES;
}

double ms_sampler_max_cycles(const ms_sampler *sampler)
{
    return fmin(sampler->probe.nyquist, MAX_RANDOM_CYCLES);
}

double ms_sampler_nyquist(const ms_sampler *sampler)
{
    return sampler->probe.nyquist;
}

double ms_sampler_count_cycles(ms_sampler *sampler, size_t wave, const double *values)
{
    ms_probe_pick_ends(&sampler->probe);
    for (size_t node = sampler->shape->branches[wave].first; node < wave; node++)
        ms_probe_evaluate(&sampler->probe, node, values);
    double min, max;
    range_of(sampler->probe.values[wave - 1], &min, &max);
    return (max - min) / (2 * M_PI);
}

ms_status ms_sampler_new(ms_task *task, const ms_shape *shape, const double *lower,
                         const double *upper, const ms_target *target, ms_rows all_rows,
                         ms_arena *arena, ms_sampler **sampler)
{
    ms_sampler *d;
    MS_ALLOC(task, arena, d, 1);
    *d = (ms_sampler){.shape = shape, .lower = lower, .upper = upper};
    MS_ALLOC(task, arena, d->scalable, shape->expr.count);
    for (size_t node = 0; node < shape->expr.count; node++) {
        ms_op op = shape->expr.nodes[node].op;
        bool left = ms_op_arity(op) > 0 && d->scalable[ms_shape_left(shape, node)];
        bool right = ms_op_arity(op) > 0 && d->scalable[node - 1];
        if (!shape->branches[node].has_variable)
            d->scalable[node] = shape->branches[node].has_parameter;
        else if (op == MS_OP_MUL || is_ratio(op))
            d->scalable[node] = left || right;
        else if (is_power(op))
            d->scalable[node] = left && !shape->branches[node - 1].has_variable;
        else
            d->scalable[node] = left && right && (ms_op_is_sum(op) || keeps_scale(op));
    }
    *sampler = d;
    return ms_probe_init(&d->probe, task, shape, target, all_rows, arena);
}
