/* Target scales propagate from the root to the parameters. Each operator sets those of its
 * operands: the argument of exp() should vary by a few units, that of log() keep its sign, and that
 * of a comparison cross zero. The probabilities below are heuristic: they favour the usual case and
 * leave every other reachable. */
#include "fit/nonlinear/sampler_state.h"

/* A rectified or squared sinusoid shows in the periodogram at twice its frequency. */
#define HALF_FREQUENCY_CHANCE 0.2
/* A product of two sinusoids shows at the sum and the difference of their frequencies. */
#define BEAT_CHANCE 0.5
#define RANDOM_ROW_CHANCE 0.4        /* a magnitude is that of a random row, */
#define SMALLEST_ROW_QUANTILE 0.8    /* or the smallest, for uniform deviates above this */
#define HIGH_RESIDUAL_CHANCE 0.4     /* a crossing is put where the fit is poor */
#define SMALL_JITTER_CHANCE 0.8      /* and mostly stays close to its row */
#define SMALL_JITTER 0.01            /* as a fraction of the operand's variation */
#define SATURATION_CHANCE 0.55       /* a shift is of the operand's size, as in x/(k + x) */
#define POSITIVE_SHIFT_QUANTILE 0.88 /* a sum of one sign is mostly positive */
#define VARIATION_CHANCE 0.7   /* curvature depends on an argument's variation more than its size */
#define MATCH_LEVEL_CHANCE 0.7 /* an exponential mostly passes through its target size */
#define ALTERNATIVE_CHANCE 0.3 /* of the less usual of two ways to meet a target */
#define LOG_FREQUENCY_CHANCE 0.4 /* log-uniform frequencies cover the low end */
#define MIN_CYCLES 0.1           /* a slower sinusoid is nearly a straight line */
#define MIN_PEAK_CYCLES 0.5      /* half a cycle spans a local peak */
#define MAX_BASE 1e3 /* a base beyond this or its reciprocal suggests an unsuitable exponent */
/* Ranges of log-uniform factors. */
#define HALF_SATURATION 0.2, 8    /* times the operand's size */
#define POLE_DISTANCE 3e-3, 10    /* from the data to the zero of a sum, in ranges of the data */
#define TERM_RATIO 0.2, 5         /* neither term of a sum is negligible */
#define BRANCH_RADIANS 0.1, 2     /* within one branch of tan, asin or acos */
#define LOG_ARGUMENT 0.3, 30      /* on both sides of 1, where log(1 + x) bends */
#define LOBE_RADIANS 2, 100       /* from one lobe of sinc or a Bessel function to about thirty */
#define LAMBERT_ARGUMENT 0.1, 1e3 /* lambertw turns from linear to logarithmic */
#define LINE_WIDTH 3e-3, 0.5      /* of a spectral line, in ranges of the data */
#define RESPONSE_RATIO 0.3, 1.5   /* the formula is about as large as the response */

/* exp() and tanh() are nearly linear below the usual range, and saturate above it. */
static const ms_scale_mixture CURVED_ARGUMENTS = {0.4, 8, 0.03, 60};
/* For each sign_pattern, the chance that an added constant puts a zero within the data. */
static const double CROSSING_CHANCE[] = {0.5 /* any sign */, 0.9 /* crosses */, 0.1 /* one sign */};

enum {
    MAX_TREND_CYCLES = 3,    /* a sinusoid with fewer cycles can imitate a trend */
    MAX_RANDOM_CYCLES = 4096 /* a random frequency seldom hits among more; the periodogram does */
};

typedef enum { ANY_SIGN, CROSSES, ONE_SIGN } sign_pattern;
typedef enum { BY_SIZE, BY_VARIATION, BY_RANGE } measure;

/* What a subtree should look like over the rows. Its size is measured as its magnitude, as its
 * variation beyond the value nearest to zero, or as its range. */
typedef struct target_scale {
    double size; /* NaN for any */
    sign_pattern sign;
    measure measure;
    double level; /* the value to cross, where the sign is CROSSES */
} target_scale;

static size_t random_index(ms_sampler *s, size_t count)
{
    return (size_t)(uniform(s) * (double)count);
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

/* Measures a node at its largest, its smallest or a random row, since data may span decades. */
static double size_of(ms_sampler *s, size_t node, measure how)
{
    const double *values = s->probe.values[node];
    double min, max, origin = 0;
    range_of(values, &min, &max);
    if (how == BY_RANGE && max > min)
        return max - min;
    if (how == BY_VARIATION && max > min)
        origin = min > 0 ? min : max < 0 ? max : 0;
    double largest = fmax(max - origin, origin - min), size = largest, pick = uniform(s);
    if (s->feature) /* A feature has a single scale. */
        return largest > 0 ? largest : 1;
    if (pick < RANDOM_ROW_CHANCE)
        size = fabs(values[(size_t)(pick / RANDOM_ROW_CHANCE * MS_PROBE_ROWS)] - origin);
    for (size_t lane = 0; pick > SMALLEST_ROW_QUANTILE && lane < MS_PROBE_ROWS; lane++)
        if (values[lane] != origin && fabs(values[lane] - origin) < size)
            size = fabs(values[lane] - origin);
    return size > 0 && size < INFINITY ? size : largest > 0 ? largest : 1;
}

static void propagate(ms_sampler *s, size_t node, target_scale goal);

/* Samples a constant to add to `sign` times the node. It puts a zero within the data, or a
 * half-saturation point or a pole outside them. */
static double shift_for(ms_sampler *s, size_t node, double sign, target_scale goal)
{
    const double *values = s->probe.values[node];
    double min, max;
    range_of(values, &min, &max);
    double low = sign > 0 ? min : -max, spread = max > min ? max - min : fabs(max);
    if ((s->feature && goal.sign == CROSSES) || chance(s, CROSSING_CHANCE[goal.sign])) {
        size_t lane =
            random_index(s, chance(s, HIGH_RESIDUAL_CHANCE) ? MS_PROBE_FOCUSED : MS_PROBE_ROWS);
        double jitter = (uniform(s) - 0.5) * (chance(s, SMALL_JITTER_CHANCE) ? SMALL_JITTER : 1);
        /* A phase is drawn within a quarter of a period, in the units of the node. */
        if (goal.measure == BY_RANGE)
            return goal.level - sign * values[lane] + (uniform(s) - 0.5) * spread / s->cycles / 2;
        return goal.level - sign * values[lane] + jitter * size_of(s, node, BY_VARIATION);
    }
    double pick = uniform(s);
    if (pick < SATURATION_CHANCE && low >= 0)
        return size_of(s, node, BY_SIZE) * log_uniform(s, HALF_SATURATION);
    double margin = spread * log_uniform(s, POLE_DISTANCE);
    return pick < POSITIVE_SHIFT_QUANTILE ? margin - low : -margin - low - spread;
}

/* Propagates a target through a sum or a comparison. */
static void propagate_sum(ms_sampler *s, size_t node, target_scale goal)
{
    ms_op op = s->shape->expr.nodes[node].op;
    size_t left = ms_shape_left(s->shape, node), right = node - 1;
    const ms_branch *branches = s->shape->branches;
    bool left_shifts = !branches[left].has_variable && has_unset_parameter(s, left);
    bool right_shifts = !branches[right].has_variable && has_unset_parameter(s, right);
    if (left_shifts || right_shifts) {
        size_t varying = left_shifts ? right : left;
        propagate(s, varying, goal);
        if (!ms_op_is_sum(op))
            goal = (target_scale){.sign = CROSSES};
        double shift = shift_for(s, varying, op != MS_OP_ADD && left_shifts ? -1 : 1, goal);
        ms_sample_subtree(s, left_shifts ? left : right,
                          op != MS_OP_ADD && right_shifts ? -shift : shift, false);
        return;
    }
    bool right_first = !has_unset_parameter(s, right) || (s->scalable[left] && !s->scalable[right]);
    size_t first = right_first ? right : left;
    propagate(s, first, goal);
    if (!s->scalable[first] || !has_unset_parameter(s, right_first ? left : right) ||
        isnan(goal.size))
        goal.size = size_of(s, first, goal.measure) * log_uniform(s, TERM_RATIO);
    if (!ms_op_is_sum(op))
        goal = (target_scale){goal.size, CROSSES, BY_SIZE,
                              s->probe.values[first][random_index(s, MS_PROBE_ROWS)]};
    propagate(s, right_first ? left : right, goal);
}

static void propagate_product(ms_sampler *s, size_t node, target_scale goal)
{
    ms_op op = s->shape->expr.nodes[node].op;
    size_t left = ms_shape_left(s->shape, node), right = node - 1;
    const ms_branch *branches = s->shape->branches;
    /* The operand that is best able to set the product's size is drawn last. */
    int left_priority =
        has_unset_parameter(s, left) * (1 + s->scalable[left] * (2 - branches[left].has_variable));
    int right_priority = has_unset_parameter(s, right) *
                         (1 + s->scalable[right] * (2 - branches[right].has_variable));
    bool last_left = left_priority >= right_priority;
    size_t first = last_left ? right : left, last = last_left ? left : right;
    target_scale denominator = {NAN, ONE_SIGN, BY_SIZE, 0},
                 factor = {NAN, goal.sign, goal.measure, 0};
    propagate(s, first, is_ratio(op) && first == right ? denominator : factor);

    bool divides = is_ratio(op) && last == right;
    double size = size_of(s, first, branches[last].has_variable ? BY_SIZE : goal.measure);
    if (is_ratio(op) && first == right && branches[first].has_variable && goal.measure != BY_SIZE) {
        /* In exp(b/(x + c)), it is the variation of the reciprocal that matters. */
        for (size_t lane = 0; lane < MS_PROBE_ROWS; lane++)
            s->probe.values[node][lane] = 1 / s->probe.values[first][lane];
        size = 1 / size_of(s, node, goal.measure);
    }
    target_scale rest = divides ? denominator : factor;
    rest.size = ms_invert_operator(op, goal.size, size, last_left);
    propagate(s, last, rest);
}

/* Returns a target for an argument over which a function such as exp() or tanh() is curved. */
static target_scale curved_argument(ms_sampler *s, double scale)
{
    double size = draw_scale(s, CURVED_ARGUMENTS);
    return (target_scale){size * scale, CROSSES,
                          chance(s, VARIATION_CHANCE) ? BY_VARIATION : BY_SIZE, 0};
}

/* Returns the target for an exponent that gives the power its target size. */
static target_scale exponent_for(ms_sampler *s, target_scale goal, double log_base)
{
    target_scale exponent = curved_argument(s, 1 / fabs(log_base));
    if (goal.size > 0 && chance(s, MATCH_LEVEL_CHANCE))
        exponent.level = log(goal.size) / log_base;
    if (fabs(exponent.level) > exponent.size && chance(s, ALTERNATIVE_CHANCE))
        exponent = (target_scale){fabs(exponent.level), CROSSES, BY_SIZE, exponent.level};
    return exponent;
}

static void propagate_power(ms_sampler *s, size_t node, target_scale goal)
{
    size_t base = ms_shape_left(s->shape, node), exponent = node - 1;
    bool fixed = !has_unset_parameter(s, exponent),
         varies = s->shape->branches[exponent].has_variable;
    if (!varies && !fixed && chance(s, ALTERNATIVE_CHANCE)) {
        /* In exp(b log a), the exponent must be scaled to the log of the base. */
        propagate(s, base, (target_scale){NAN, chance(s, 0.5) ? CROSSES : ONE_SIGN, BY_SIZE, 1});
        for (size_t lane = 0; lane < MS_PROBE_ROWS; lane++)
            s->probe.values[node][lane] = log(fabs(s->probe.values[base][lane]));
        target_scale argument = curved_argument(s, 1);
        double power = argument.size / size_of(s, node, argument.measure);
        ms_sample_subtree(s, exponent, chance(s, 0.5) ? power : -power, false);
    } else if (!varies) {
        ms_sample_subtree(s, exponent, draw_scale(s, MS_EXPONENTS), true);
        double power = s->probe.values[exponent][0];
        bool any_sign = s->shape->expr.nodes[node].op == MS_OP_POWABS ||
                        (fixed && power > 0 && power == floor(power));
        double size = pow(goal.size, 1 / power);
        if (!fixed && !(size > 1 / MAX_BASE && size < MAX_BASE) && chance(s, ALTERNATIVE_CHANCE))
            size = 1;
        propagate(s, base, (target_scale){size, any_sign ? CROSSES : ONE_SIGN, BY_SIZE, 0});
    } else if (!s->shape->branches[base].has_variable && has_unset_parameter(s, base)) {
        propagate(s, exponent, (target_scale){chance(s, 0.5) ? NAN : 1, ANY_SIGN, BY_SIZE, 0});
        target_scale argument = exponent_for(s, goal, 1);
        double rate = argument.size / size_of(s, exponent, argument.measure);
        ms_sample_subtree(s, base, exp(chance(s, 0.5) ? rate : -rate), false);
    } else {
        propagate(s, base, (target_scale){NAN, ONE_SIGN, BY_SIZE, 0});
        double log_base = log(size_of(s, base, BY_SIZE));
        propagate(s, exponent, exponent_for(s, goal, log_base == 0 ? 1 : log_base));
    }
}

static double random_cycles(ms_sampler *s)
{
    double max = fmax(ms_sampler_max_cycles(s), 1);
    if (s->feature && s->feature->cycles == 0)
        return log_uniform(s, MIN_PEAK_CYCLES, fmin(max, (double)s->feature->rows.count / 2));
    if (s->high_frequencies_only)
        return MAX_TREND_CYCLES + (max - MAX_TREND_CYCLES) * uniform(s);
    return chance(s, LOG_FREQUENCY_CHANCE) ? log_uniform(s, MIN_CYCLES, max) : max * uniform(s);
}

static target_scale angle_target(ms_sampler *s, double cycles)
{
    s->cycles = cycles;
    return (target_scale){2 * M_PI * cycles, CROSSES, BY_RANGE, 0};
}

static target_scale operand_target(ms_sampler *s, ms_op op, target_scale goal)
{
    switch (op) {
    case MS_OP_NEG:
        return (target_scale){goal.size, goal.sign, goal.measure, -goal.level};
    case MS_OP_EXP:
    case MS_OP_EXPM1:
        return exponent_for(s, goal, 1);
    case MS_OP_SIN:
    case MS_OP_COS:
        return angle_target(s, random_cycles(s));
    case MS_OP_TAN:
    case MS_OP_ASIN:
    case MS_OP_ACOS:
        return angle_target(s, log_uniform(s, BRANCH_RADIANS) / (2 * M_PI));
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
    case MS_OP_LGAMMA:
        return (target_scale){log_uniform(s, LOG_ARGUMENT), ONE_SIGN, BY_SIZE, 0};
    case MS_OP_LAMBERTW:
        return (target_scale){log_uniform(s, LAMBERT_ARGUMENT), ONE_SIGN, BY_SIZE, 0};
    case MS_OP_SINC:
    case MS_OP_J0:
    case MS_OP_J1:
        return (target_scale){log_uniform(s, LOBE_RADIANS), CROSSES, BY_VARIATION, 0};
    default:
        return curved_argument(s, 1);
    }
}

/* The line's centre lies within the data, and its widths are fractions of their range. */
static void propagate_voigt(ms_sampler *s, size_t node)
{
    size_t x = ms_shape_left(s->shape, node);
    propagate(s, x, (target_scale){NAN, CROSSES, BY_SIZE, 0});
    double width = size_of(s, x, BY_RANGE) * log_uniform(s, LINE_WIDTH);
    const size_t widths[] = {ms_shape_left(s->shape, node - 1), node - 2};
    for (size_t k = 0; k < MS_COUNT_OF(widths); k++) {
        if (s->shape->branches[widths[k]].has_variable)
            propagate(s, widths[k], (target_scale){width, ONE_SIGN, BY_SIZE, 0});
        else
            ms_sample_subtree(s, widths[k], width, false);
    }
}

/* The angle changes most where the operands are of one size. */
static void propagate_atan2(ms_sampler *s, size_t node)
{
    size_t left = ms_shape_left(s->shape, node), right = node - 1;
    bool right_first = !has_unset_parameter(s, right) || !s->shape->branches[left].has_variable;
    size_t first = right_first ? right : left;
    propagate(s, first, (target_scale){NAN, CROSSES, BY_SIZE, 0});
    double size = size_of(s, first, BY_SIZE) / draw_scale(s, CURVED_ARGUMENTS);
    propagate(s, right_first ? left : right, (target_scale){size, CROSSES, BY_SIZE, 0});
}

static void propagate(ms_sampler *s, size_t node, target_scale goal)
{
    ms_op op = s->shape->expr.nodes[node].op;
    if (!s->shape->branches[node].has_variable || !has_unset_parameter(s, node)) {
        ms_sample_subtree(s, node, goal.size,
                          goal.sign != ONE_SIGN || chance(s, ALTERNATIVE_CHANCE));
        return;
    }
    if (ms_op_arity(op) == 1) {
        propagate(s, node - 1, operand_target(s, op, goal));
    } else if (op == MS_OP_MUL || is_ratio(op)) {
        propagate_product(s, node, goal);
    } else if (is_power(op)) {
        propagate_power(s, node, goal);
    } else if (op == MS_OP_VOIGT) {
        propagate_voigt(s, node);
    } else if (op == MS_OP_ATAN2) {
        propagate_atan2(s, node);
    } else if (op == MS_OP_PAIR) { /* the branches of ifelse */
        propagate(s, ms_shape_left(s->shape, node), goal);
        propagate(s, node - 1, goal);
    } else if (op == MS_OP_COND || op == MS_OP_IFELSE) {
        propagate(s, ms_shape_left(s->shape, node), curved_argument(s, 1));
        propagate(s, node - 1, goal);
    } else {
        propagate_sum(s, node, goal);
    }
    ms_probe_evaluate(&s->probe, node, s->values);
}

static bool has_repeated_parameter(const ms_shape *shape, size_t node)
{
    for (size_t i = shape->branches[node].first; i < node; i++)
        if (shape->expr.nodes[i].op == MS_OP_PARAMETER &&
            shape->roles[shape->expr.nodes[i].index].uses > 1)
            return true;
    return false;
}

/* A sinusoid fixes the scale of its parameters better than their other uses do, such as the divisor
 * of sin(k*x)/(k*x), so it is drawn first. A frequency from the periodogram goes to a random
 * sinusoid, since it may be that of a harmonic. */
static void draw_sinusoids_first(ms_sampler *s)
{
    ms_indices sinusoids = s->shape->sinusoids;
    double cycles = s->feature ? s->feature->cycles : 0, next = 0;
    size_t first = cycles > 0 ? random_index(s, sinusoids.count) : 0;
    if (cycles > 0 && s->feature->partner > 0 && sinusoids.count > 1 && chance(s, BEAT_CHANCE)) {
        next = fabs(cycles - s->feature->partner) / 2;
        cycles = (cycles + s->feature->partner) / 2;
    } else if (cycles > 0 && chance(s, HALF_FREQUENCY_CHANCE)) {
        cycles /= 2;
    }
    for (size_t k = 0; k < sinusoids.count; k++) {
        size_t sinusoid = sinusoids.items[(first + k) % sinusoids.count];
        if (cycles > 0 && has_unset_parameter(s, sinusoid)) {
            propagate(s, sinusoid - 1, angle_target(s, cycles));
            cycles = next;
            next = 0;
        } else if (has_repeated_parameter(s->shape, sinusoid)) {
            propagate(s, sinusoid - 1, angle_target(s, random_cycles(s)));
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
    draw_sinusoids_first(sampler);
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

void ms_sampler_exclude_low_frequencies(ms_sampler *sampler, bool exclude)
{
    sampler->high_frequencies_only = exclude && sampler->probe.nyquist > MAX_TREND_CYCLES;
}

double ms_sampler_max_cycles(const ms_sampler *sampler)
{
    return fmin(sampler->probe.nyquist, MAX_RANDOM_CYCLES);
}

double ms_sampler_nyquist(const ms_sampler *sampler)
{
    return sampler->probe.nyquist;
}

double ms_sampler_count_cycles(ms_sampler *sampler, size_t sinusoid, const double *values)
{
    ms_probe *p = &sampler->probe;
    for (size_t lane = 0; lane < MS_PROBE_ROWS; lane++)
        p->rows[lane] =
            ms_rows_at(p->target->rows, p->ends[lane / 2 % p->variable_count][lane % 2]);
    for (size_t node = sampler->shape->branches[sinusoid].first; node < sinusoid; node++)
        ms_probe_evaluate(&sampler->probe, node, values);
    double min, max;
    range_of(sampler->probe.values[sinusoid - 1], &min, &max);
    return (max - min) / (2 * M_PI);
}

ms_status ms_sampler_new(ms_task *task, const ms_shape *shape, const double *lower,
                         const double *upper, const ms_target *target, ms_rows all_rows,
                         ms_arena *arena, ms_sampler **sampler)
{
    ms_sampler *s;
    MS_ALLOC(task, arena, s, 1);
    *s = (ms_sampler){.shape = shape, .lower = lower, .upper = upper};
    MS_ALLOC(task, arena, s->scalable, shape->expr.count);
    for (size_t node = 0; node < shape->expr.count; node++) {
        ms_op op = shape->expr.nodes[node].op;
        bool left = ms_op_arity(op) > 0 && s->scalable[ms_shape_left(shape, node)];
        bool right = ms_op_arity(op) > 0 && s->scalable[node - 1];
        if (!shape->branches[node].has_variable)
            s->scalable[node] = shape->branches[node].has_parameter;
        else if (op == MS_OP_MUL || is_ratio(op))
            s->scalable[node] = left || right;
        else if (is_power(op))
            s->scalable[node] = left && !shape->branches[node - 1].has_variable;
        else
            s->scalable[node] = left && right && (ms_op_is_sum(op) || keeps_scale(op));
    }
    *sampler = s;
    return ms_probe_init(&s->probe, task, shape, target, all_rows, arena);
}
