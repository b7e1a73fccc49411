/* Each operator tells its operands what they should look like over the rows: exp() wants an
 * argument that changes by a few units, log() one that keeps its sign, a comparison one that
 * crosses zero. Products and sums pass the wish on until a parameter can grant it. */
#include "fit/nonlinear/drawer.h"

/* A rectified or squared wave shows in the periodogram at twice its frequency. */
#define HALF_FREQUENCY_CHANCE 0.2
/* A product of two waves shows at the sum and the difference of their frequencies. */
#define BEAT_CHANCE 0.5

enum {
    FAST_CYCLES = 3,
    MAX_RANDOM_CYCLES = 4096 /* a random frequency seldom hits among more; the periodogram does */
};

typedef enum { ANY_SIGN, CROSSES, ONE_SIGN } sign_wish;
typedef enum { BY_SIZE, BY_CHANGE, BY_RANGE } measure;

typedef struct wish {
    double size; /* NaN for any */
    sign_wish sign;
    measure measure;
    double level; /* that a crossing crosses */
} wish;

static size_t any_lane(ms_drawer *d, size_t count)
{
    return (size_t)(uniform(d) * (double)count);
}

static void range_of(const double *values, double *least, double *most)
{
    *least = INFINITY;
    *most = -INFINITY;
    for (size_t lane = 0; lane < MS_PROBE_ROWS; lane++) {
        *least = values[lane] < *least && values[lane] > -INFINITY ? values[lane] : *least;
        *most = values[lane] > *most && values[lane] < INFINITY ? values[lane] : *most;
    }
}

/* The largest, the smallest or any of the node's sizes: data may span decades. */
static double size_of(ms_drawer *d, size_t node, measure how)
{
    const double *values = d->probe.values[node];
    double least, most, origin = 0;
    range_of(values, &least, &most);
    if (how == BY_RANGE && most > least)
        return most - least;
    if (how == BY_CHANGE && most > least)
        origin = least > 0 ? least : most < 0 ? most : 0;
    double largest = fmax(most - origin, origin - least), size = largest, pick = uniform(d);
    if (d->feature) /* which has one scale */
        return largest > 0 ? largest : 1;
    if (pick < 0.4)
        size = fabs(values[(size_t)(pick / 0.4 * MS_PROBE_ROWS)] - origin);
    for (size_t lane = 0; pick > 0.8 && lane < MS_PROBE_ROWS; lane++)
        if (values[lane] != origin && fabs(values[lane] - origin) < size)
            size = fabs(values[lane] - origin);
    return size > 0 && size < INFINITY ? size : largest > 0 ? largest : 1;
}

static void grant(ms_drawer *d, size_t node, wish w);

/* The constant to add to `sign` times the node. */
static double shift_for(ms_drawer *d, size_t node, double sign, wish w)
{
    const double *values = d->probe.values[node];
    double least, most;
    range_of(values, &least, &most);
    double low = sign > 0 ? least : -most, spread = most > least ? most - least : fabs(most);
    if ((d->feature && w.sign == CROSSES) || chance(d, w.sign == CROSSES    ? 0.9
                                                       : w.sign == ONE_SIGN ? 0.1
                                                                            : 0.5)) {
        size_t lane = any_lane(d, chance(d, 0.4) ? MS_PROBE_FOCUSED : MS_PROBE_ROWS);
        double jitter = (uniform(d) - 0.5) * (chance(d, 0.8) ? 0.01 : 1);
        /* A phase: within a quarter of a period, in the node's own units. */
        if (w.measure == BY_RANGE)
            return w.level - sign * values[lane] + (uniform(d) - 0.5) * spread / d->wave_cycles / 2;
        return w.level - sign * values[lane] + jitter * size_of(d, node, BY_CHANGE);
    }
    double pick = uniform(d);
    if (pick < 0.55 && low >= 0)
        return size_of(d, node, BY_SIZE) * log_uniform(d, 0.2, 8);
    double margin = spread * log_uniform(d, 3e-3, 10);
    return pick < 0.88 ? margin - low : -margin - low - spread;
}

/* Sums, and operators that compare their operands. */
static void grant_pair(ms_drawer *d, size_t node, wish w)
{
    ms_op op = d->shape->expr.nodes[node].op;
    size_t left = ms_shape_left(d->shape, node), right = node - 1;
    const ms_branch *branches = d->shape->branches;
    bool left_shifts = !branches[left].has_variable && is_open(d, left);
    bool right_shifts = !branches[right].has_variable && is_open(d, right);
    if (left_shifts || right_shifts) {
        size_t varying = left_shifts ? right : left;
        grant(d, varying, w);
        if (!is_sum(op))
            w = (wish){.sign = CROSSES};
        double shift = shift_for(d, varying, op != MS_OP_ADD && left_shifts ? -1 : 1, w);
        ms_aim(d, left_shifts ? left : right, op != MS_OP_ADD && right_shifts ? -shift : shift,
               false);
        return;
    }
    bool right_first = !is_open(d, right) || (d->stretches[left] && !d->stretches[right]);
    size_t first = right_first ? right : left;
    grant(d, first, w);
    if (!d->stretches[first] || !is_open(d, right_first ? left : right) || isnan(w.size))
        w.size = size_of(d, first, w.measure) * log_uniform(d, 0.2, 5);
    if (!is_sum(op))
        w = (wish){w.size, CROSSES, BY_SIZE, d->probe.values[first][any_lane(d, MS_PROBE_ROWS)]};
    grant(d, right_first ? left : right, w);
}

static void grant_product(ms_drawer *d, size_t node, wish w)
{
    ms_op op = d->shape->expr.nodes[node].op;
    size_t left = ms_shape_left(d->shape, node), right = node - 1;
    const ms_branch *branches = d->shape->branches;
    /* The operand that sets the size goes last. */
    int left_claim =
        is_open(d, left) * (1 + d->stretches[left] * (2 - branches[left].has_variable));
    int right_claim =
        is_open(d, right) * (1 + d->stretches[right] * (2 - branches[right].has_variable));
    bool last_left = left_claim >= right_claim;
    size_t first = last_left ? right : left, last = last_left ? left : right;
    wish below = {NAN, ONE_SIGN, BY_SIZE, 0}, factor = {NAN, w.sign, w.measure, 0};
    grant(d, first, is_ratio(op) && first == right ? below : factor);

    bool divides = is_ratio(op) && last == right;
    double size = size_of(d, first, branches[last].has_variable ? BY_SIZE : w.measure);
    if (is_ratio(op) && first == right && branches[first].has_variable && w.measure != BY_SIZE) {
        /* As in exp(b/(x + c)): it is the reciprocal whose change counts. */
        for (size_t lane = 0; lane < MS_PROBE_ROWS; lane++)
            d->probe.values[node][lane] = 1 / d->probe.values[first][lane];
        size = 1 / size_of(d, node, w.measure);
    }
    wish rest = divides ? below : factor;
    rest.size = ms_operand_for(op, w.size, size, last_left);
    grant(d, last, rest);
}

/* An argument over which a curve such as exp() or tanh() bends. */
static wish bending(ms_drawer *d, double scale)
{
    double size = chance(d, 0.85) ? log_uniform(d, 0.4, 8) : log_uniform(d, 0.03, 60);
    return (wish){size * scale, CROSSES, chance(d, 0.7) ? BY_CHANGE : BY_SIZE, 0};
}

/* The exponent that, with this natural log of its base, gives a wished size. */
static wish exponent_for(ms_drawer *d, wish w, double log_base)
{
    wish exponent = bending(d, 1 / fabs(log_base));
    if (w.size > 0 && chance(d, 0.7))
        exponent.level = log(w.size) / log_base;
    if (fabs(exponent.level) > exponent.size && chance(d, 0.3))
        exponent = (wish){fabs(exponent.level), CROSSES, BY_SIZE, exponent.level};
    return exponent;
}

static void grant_power(ms_drawer *d, size_t node, wish w)
{
    size_t base = ms_shape_left(d->shape, node), exponent = node - 1;
    bool fixed = !is_open(d, exponent), varies = d->shape->branches[exponent].has_variable;
    if (!varies && !fixed && chance(d, 0.3)) {
        /* As exp(b log a): a base near 1, or far from it, wants an exponent to match. */
        grant(d, base, (wish){NAN, chance(d, 0.5) ? CROSSES : ONE_SIGN, BY_SIZE, 1});
        for (size_t lane = 0; lane < MS_PROBE_ROWS; lane++)
            d->probe.values[node][lane] = log(fabs(d->probe.values[base][lane]));
        wish bend = bending(d, 1);
        double power = bend.size / size_of(d, node, bend.measure);
        ms_aim(d, exponent, chance(d, 0.5) ? power : -power, false);
    } else if (!varies) {
        ms_aim(d, exponent, any_exponent(d), true);
        double power = d->probe.values[exponent][0];
        bool any_sign = d->shape->expr.nodes[node].op == MS_OP_POWABS ||
                        (fixed && power > 0 && power == floor(power));
        double size = pow(w.size, 1 / power);
        if (!fixed && !(size > 1e-3 && size < 1e3) && chance(d, 0.3))
            size = 1;
        grant(d, base, (wish){size, any_sign ? CROSSES : ONE_SIGN, BY_SIZE, 0});
    } else if (!d->shape->branches[base].has_variable && is_open(d, base)) {
        grant(d, exponent, (wish){chance(d, 0.5) ? NAN : 1, ANY_SIGN, BY_SIZE, 0});
        wish bend = exponent_for(d, w, 1);
        double rate = bend.size / size_of(d, exponent, bend.measure);
        ms_aim(d, base, exp(chance(d, 0.5) ? rate : -rate), false);
    } else {
        grant(d, base, (wish){NAN, ONE_SIGN, BY_SIZE, 0});
        double log_base = log(size_of(d, base, BY_SIZE));
        grant(d, exponent, exponent_for(d, w, log_base == 0 ? 1 : log_base));
    }
}

static double random_cycles(ms_drawer *d)
{
    double most = fmax(ms_drawer_cycles(d), 1);
    if (d->feature && d->feature->cycles == 0)
        return log_uniform(d, 0.5, fmin(most, (double)d->feature->rows.count / 2));
    if (d->fast_waves)
        return FAST_CYCLES + (most - FAST_CYCLES) * uniform(d);
    return chance(d, 0.4) ? log_uniform(d, 0.1, most) : most * uniform(d);
}

static wish wave_argument(ms_drawer *d, double cycles)
{
    d->wave_cycles = cycles;
    return (wish){2 * M_PI * cycles, CROSSES, BY_RANGE, 0};
}

static wish operand_wish(ms_drawer *d, ms_op op, wish w)
{
    switch (op) {
    case MS_OP_NEG:
        return (wish){w.size, w.sign, w.measure, -w.level};
    case MS_OP_EXP:
    case MS_OP_EXPM1:
        return exponent_for(d, w, 1);
    case MS_OP_SIN:
    case MS_OP_COS:
        return wave_argument(d, random_cycles(d));
    case MS_OP_TAN:
    case MS_OP_ASIN:
    case MS_OP_ACOS:
        return wave_argument(d, log_uniform(d, 0.1, 2) / (2 * M_PI));
    case MS_OP_SQUARE:
    case MS_OP_CUBE:
    case MS_OP_CBRT:
    case MS_OP_ABS:
    case MS_OP_RELU:
        return (wish){ms_operand_for(op, w.size, 0, true), CROSSES, BY_SIZE, 0};
    case MS_OP_SQRT:
    case MS_OP_SQRTABS:
    case MS_OP_INV:
    case MS_OP_GPLEARN_INV:
        return (wish){ms_operand_for(op, w.size, 0, true), ONE_SIGN, BY_SIZE, 0};
    case MS_OP_LOG:
    case MS_OP_LOG10:
    case MS_OP_LOG2:
    case MS_OP_LOG1P:
    case MS_OP_LOGABS:
    case MS_OP_GPLEARN_LOG:
    case MS_OP_GOMEA_LOG:
    case MS_OP_GAMMA:
        return (wish){log_uniform(d, 0.3, 30), ONE_SIGN, BY_SIZE, 0};
    default:
        return bending(d, 1);
    }
}

static void grant(ms_drawer *d, size_t node, wish w)
{
    ms_op op = d->shape->expr.nodes[node].op;
    if (!d->shape->branches[node].has_variable || !is_open(d, node)) {
        ms_aim(d, node, w.size, w.sign != ONE_SIGN || chance(d, 0.3));
        return;
    }
    if (ms_op_arity(op) == 1) {
        grant(d, node - 1, operand_wish(d, op, w));
    } else if (op == MS_OP_MUL || is_ratio(op)) {
        grant_product(d, node, w);
    } else if (is_power(op)) {
        grant_power(d, node, w);
    } else if (op == MS_OP_COND) {
        grant(d, ms_shape_left(d->shape, node), bending(d, 1));
        grant(d, node - 1, w);
    } else {
        grant_pair(d, node, w);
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
static void draw_waves_first(ms_drawer *d)
{
    ms_indices waves = d->shape->waves;
    double cycles = d->feature ? d->feature->cycles : 0, next = 0;
    size_t first = cycles > 0 ? any_lane(d, waves.count) : 0;
    if (cycles > 0 && d->feature->partner > 0 && waves.count > 1 && chance(d, BEAT_CHANCE)) {
        next = fabs(cycles - d->feature->partner) / 2;
        cycles = (cycles + d->feature->partner) / 2;
    } else if (cycles > 0 && chance(d, HALF_FREQUENCY_CHANCE)) {
        cycles /= 2;
    }
    for (size_t k = 0; k < waves.count; k++) {
        size_t wave = waves.items[(first + k) % waves.count];
        if (cycles > 0 && is_open(d, wave)) {
            grant(d, wave - 1, wave_argument(d, cycles));
            cycles = next;
            next = 0;
        } else if (shares_parameter(d->shape, wave)) {
            grant(d, wave - 1, wave_argument(d, random_cycles(d)));
        }
    }
}

void ms_draw(ms_drawer *drawer, ms_random *random, bool bounded, double *values)
{
    ms_drawer *d = drawer;
    d->bounded = bounded;
    d->random = random;
    d->values = values;
    if (d->feature)
        ms_probe_pick_within(&d->probe, random, d->feature->rows);
    else
        ms_probe_pick(&d->probe, random);
    draw_waves_first(d);
    double size = d->probe.response * log_uniform(d, 0.3, 1.5);
    double level = ms_working_response(d->probe.target, any_lane(d, d->probe.target->rows.count));
    grant(d, d->shape->expr.count - 1,
          (wish){size, ANY_SIGN, BY_SIZE, isfinite(level) ? level : 0});
    for (size_t j = 0; j < d->shape->parameter_count; j++)
        if (isnan(values[j]))
            ms_aim_parameter(d, j, 1, false);
}

void ms_drawer_focus(ms_drawer *drawer, const double *fitted)
{
    ms_probe_focus(&drawer->probe, fitted);
}

void ms_drawer_set_feature(ms_drawer *drawer, const ms_feature *feature)
{
    drawer->feature = feature;
}

void ms_drawer_keep_waves_fast(ms_drawer *drawer, bool fast)
{
    drawer->fast_waves = fast && drawer->probe.nyquist > FAST_CYCLES;
}

double ms_drawer_cycles(const ms_drawer *drawer)
{
    return fmin(drawer->probe.nyquist, MAX_RANDOM_CYCLES);
}

double ms_drawer_nyquist(const ms_drawer *drawer)
{
    return drawer->probe.nyquist;
}

double ms_drawer_count_cycles(ms_drawer *drawer, size_t wave, const double *values)
{
    ms_probe_pick_ends(&drawer->probe);
    for (size_t node = drawer->shape->branches[wave].first; node < wave; node++)
        ms_probe_evaluate(&drawer->probe, node, values);
    double least, most;
    range_of(drawer->probe.values[wave - 1], &least, &most);
    return (most - least) / (2 * M_PI);
}

ms_status ms_drawer_new(ms_task *task, const ms_shape *shape, const double *lower,
                        const double *upper, const ms_target *target, ms_rows all_rows,
                        ms_arena *arena, ms_drawer **drawer)
{
    ms_drawer *d;
    MS_ALLOC(task, arena, d, 1);
    *d = (ms_drawer){.shape = shape, .lower = lower, .upper = upper};
    MS_ALLOC(task, arena, d->stretches, shape->expr.count);
    for (size_t node = 0; node < shape->expr.count; node++) {
        ms_op op = shape->expr.nodes[node].op;
        bool left = ms_op_arity(op) > 0 && d->stretches[ms_shape_left(shape, node)];
        bool right = ms_op_arity(op) > 0 && d->stretches[node - 1];
        if (!shape->branches[node].has_variable)
            d->stretches[node] = shape->branches[node].has_parameter;
        else if (op == MS_OP_MUL || is_ratio(op))
            d->stretches[node] = left || right;
        else if (is_power(op))
            d->stretches[node] = left && !shape->branches[node - 1].has_variable;
        else
            d->stretches[node] = left && right && (is_sum(op) || keeps_scale(op));
    }
    *drawer = d;
    return ms_probe_init(&d->probe, task, shape, target, all_rows, arena);
}
