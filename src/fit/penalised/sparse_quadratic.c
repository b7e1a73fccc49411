/* Sweeps of coordinate descent find the support, and conjugate gradients solve on it. Sweeps alone
 * crawl once most levels of a factor are active, as their sum is then nearly the intercept. That is
 * one small eigenvalue, which costs conjugate gradients one step. */
#include "fit/penalised/sparse_quadratic.h"

#include <string.h>

enum { MAX_ROUNDS = 50, MAX_CONJUGATE_STEPS = 500, MAX_HALVINGS = 10 };

/* While the support is changing, conjugate gradients reduce the squared residual only this much. */
static const double UNSETTLED_REDUCTION = 1e-2;
/* They aim this far below the target, to leave room for the coefficients that are at 0. */
static const double TARGET_MARGIN = 0.5;

typedef struct solver {
    ms_sparse_quadratic *quadratic;
    /* For each coefficient b, the penalty is threshold |b| + ridge b^2/2. */
    double *thresholds;
    double *ridges;
    double *inverses; /* of the objective's curvature, or 0 */
    double *preconditioner;
    double *step;
    double *residual;
    double *direction;
    double *product;
} solver;

ms_status ms_sparse_quadratic_new(ms_task *task, size_t capacity, size_t rows, ms_arena *arena,
                                  ms_sparse_quadratic *quadratic)
{
    *quadratic = (ms_sparse_quadratic){.rows = rows};
    /* The caller may put the intercept after the last coefficient of these three. */
    MS_ALLOC(task, arena, quadratic->factors, capacity + 1);
    MS_ALLOC(task, arena, quadratic->values, capacity + 1);
    MS_ALLOC(task, arena, quadratic->scores, capacity + 1);
    MS_ALLOC(task, arena, quadratic->diagonal, capacity);
    MS_ALLOC(task, arena, quadratic->means, capacity);
    MS_ALLOC(task, arena, quadratic->columns, capacity);
    MS_ALLOC(task, arena, quadratic->image, rows ? rows : capacity);
    for (size_t i = 0; i < MS_COUNT_OF(quadratic->work); i++)
        MS_ALLOC(task, arena, quadratic->work[i], capacity);
    return MODSEL_OK;
}

static void multiply_stored(const ms_sparse_quadratic *q, const double *vector, double *product)
{
    const size_t dense = q->dense_count, rest = q->size - dense;
    for (size_t j = 0; j < dense; j++)
        product[j] = ms_dot(q->size, q->columns[j].values, vector);
    for (size_t j = dense; j < q->size; j++)
        product[j] = (q->diagonal[j] + q->means[j] * q->means[j]) * vector[j];
    for (size_t j = 0; j < dense; j++)
        if (vector[j] != 0)
            ms_axpy(rest, vector[j], q->columns[j].values + dense, product + dense);
    for (size_t j = dense; q->has_off_diagonal && j < q->size; j++)
        if (vector[j] != 0)
            ms_sparse_axpy(vector[j], q->columns[j], product);
}

void ms_sparse_quadratic_multiply(const ms_sparse_quadratic *q, const double *vector,
                                  const double *wanted, double *product)
{
    if (q->rows == 0) {
        multiply_stored(q, vector, product);
    } else {
        memset(q->image, 0, q->rows * sizeof *q->image);
        for (size_t j = 0; j < q->size; j++)
            if (vector[j] != 0)
                ms_sparse_axpy(vector[j], q->columns[j], q->image);
        for (size_t j = 0; j < q->size; j++)
            product[j] = !wanted || wanted[j] != 0 ? ms_sparse_dot(q->columns[j], q->image) : 0;
    }
    ms_axpy(q->size, -ms_dot(q->size, q->means, vector), q->means, product);
}

/* Returns the number of coefficients that changed sign, or moved to or from 0. */
static size_t sweep(const solver *s)
{
    const ms_sparse_quadratic *q = s->quadratic;
    memset(q->image, 0, (q->rows ? q->rows : q->size) * sizeof *q->image);
    double shift = 0;
    size_t changes = 0;
    for (size_t j = 0; j < q->size; j++) {
        const double old = q->values[j];
        const double moved = q->rows ? ms_sparse_dot(q->columns[j], q->image) : q->image[j];
        const double score = q->scores[j] - moved + q->diagonal[j] * old + q->means[j] * shift;
        const double excess = fabs(score) - s->thresholds[j];
        const double value = excess > 0 ? copysign(excess * s->inverses[j], score) : 0;
        s->step[j] = s->inverses[j] > 0 ? value - old : 0;
        if (s->step[j] == 0)
            continue;
        changes += s->thresholds[j] > 0 && value * old <= 0;
        q->values[j] = value;
        shift += q->means[j] * s->step[j];
        ms_sparse_axpy(s->step[j], q->columns[j], q->image);
    }
    if (q->rows == 0) {
        ms_sparse_quadratic_multiply(q, s->step, NULL, s->product);
        ms_axpy(q->size, -1, s->product, q->scores);
        return changes;
    }
    for (size_t j = 0; j < q->size; j++)
        q->scores[j] -= ms_sparse_dot(q->columns[j], q->image) - q->means[j] * shift;
    return changes;
}

/* Sets `residual` to minus the least subgradient, and returns its squared norm in the metric of the
 * inverse curvatures. */
static double measure_violation(const solver *s)
{
    const ms_sparse_quadratic *q = s->quadratic;
    for (size_t j = 0; j < q->size; j++) {
        const double b = q->values[j], score = q->scores[j] - s->ridges[j] * b;
        const double bound = s->thresholds[j], size = fabs(score);
        const double at_zero = copysign(size < bound ? size : bound, score);
        s->residual[j] = score - (b != 0 ? copysign(bound, b) : at_zero);
        s->product[j] = s->residual[j] * s->inverses[j];
    }
    return ms_dot(q->size, s->residual, s->product);
}

/* Finds the Newton step on the non-zero coefficients, from `residual`. */
static ms_status conjugate_gradients(ms_task *task, const solver *s, double target)
{
    const ms_sparse_quadratic *q = s->quadratic;
    const size_t size = q->size;
    for (size_t j = 0; j < size; j++) {
        s->preconditioner[j] = s->inverses[j] * (q->values[j] != 0);
        s->step[j] = s->direction[j] = 0;
    }
    double previous = 1;
    for (int step = 0; step < MAX_CONJUGATE_STEPS; step++) {
        for (size_t j = 0; j < size; j++)
            s->product[j] = s->residual[j] * s->preconditioner[j];
        const double square = ms_dot(size, s->residual, s->product), memory = square / previous;
        if (!(square > target))
            break;
        for (size_t j = 0; j < size; j++)
            s->direction[j] = s->product[j] + memory * s->direction[j];
        previous = square;
        ms_sparse_quadratic_multiply(q, s->direction, s->preconditioner, s->product);
        for (size_t j = 0; j < size; j++)
            s->product[j] += s->ridges[j] * s->direction[j];
        const double curvature = ms_dot(size, s->direction, s->product);
        if (!(curvature > 0))
            break;
        const double length = square / curvature;
        ms_axpy(size, length, s->direction, s->step);
        ms_axpy(size, -length, s->product, s->residual);
        /* A step that would reverse this many signs is far from the final support. */
        size_t reversals = 0;
        for (size_t j = 0; step % 4 == 3 && j < size; j++)
            reversals +=
                s->thresholds[j] > 0 && q->values[j] * (q->values[j] + 0.5 * s->step[j]) < 0;
        if (reversals > 0)
            break;
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

/* Takes `length` of the step if that lowers the objective. A coefficient stops at a kink. */
static bool try_step(const solver *s, double length)
{
    const ms_sparse_quadratic *q = s->quadratic;
    double *trial = s->direction, *slopes = s->residual;
    for (size_t j = 0; j < q->size; j++) {
        const double b = q->values[j], change = length * s->step[j];
        trial[j] = ((s->thresholds[j] > 0) & (b * (b + change) < 0)) ? -b : change;
        slopes[j] = (b != 0 ? copysign(s->thresholds[j], b) : 0) +
                    s->ridges[j] * (b + trial[j] / 2) - q->scores[j];
    }
    ms_sparse_quadratic_multiply(q, trial, NULL, s->product);
    if (!(ms_dot(q->size, trial, slopes) + ms_dot(q->size, trial, s->product) / 2 <= 0))
        return false;
    ms_axpy(q->size, 1, trial, q->values);
    ms_axpy(q->size, -1, s->product, q->scores);
    return true;
}

/* Returns the sum of the inverse curvatures. */
static double set_penalty(const solver *s, const ms_penalty *penalty)
{
    const ms_sparse_quadratic *q = s->quadratic;
    const bool is_null = isinf(penalty->lambda);
    const double lambda = is_null ? 0 : penalty->lambda;
    const double l1 = lambda * penalty->alpha, l2 = lambda * (1 - penalty->alpha);
    double sum = 0;
    for (size_t j = 0; j < q->size; j++) {
        const double factor = q->factors[j];
        s->thresholds[j] = l1 * factor;
        s->ridges[j] = l2 * factor * factor;
        const bool moves = q->diagonal[j] > 0 && !(is_null && factor > 0);
        sum += s->inverses[j] = moves ? 1 / (q->diagonal[j] + s->ridges[j]) : 0;
    }
    return sum;
}

ms_status ms_sparse_quadratic_solve(ms_task *task, ms_sparse_quadratic *quadratic,
                                    const ms_penalty *penalty, double reduction,
                                    double rounding_bound)
{
    double **w = quadratic->work;
    const solver s = {quadratic, w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]};
    const double noise =
        set_penalty(&s, penalty) * rounding_bound * rounding_bound / ((double)quadratic->size + 1);
    double violation = measure_violation(&s);
    const double target = fmax(reduction * reduction * violation, noise);
    for (int round = 0; round < MAX_ROUNDS && violation > target; round++) {
        const bool is_settled = sweep(&s) == 0;
        violation = measure_violation(&s);
        if (!(violation > target))
            break;
        MS_TRY(conjugate_gradients(
            task, &s,
            fmax(TARGET_MARGIN * target, is_settled ? 0 : UNSETTLED_REDUCTION * violation)));
        for (int halvings = 0; halvings < MAX_HALVINGS; halvings++)
            if (try_step(&s, ldexp(1, -halvings)))
                break;
        violation = measure_violation(&s);
    }
    return ms_task_poll(task);
}
