/* This uses the range statistic T_R and its elimination rule (Hansen, Lunde & Nason 2011, section
 * 3.1.2). It compares models in pairs, so one outlying model cannot mask other differences. The
 * elimination order does not depend on the tests' outcomes, so it is found first. The tests then
 * run from the smallest set up, each adding one model's pairs to every draw's running maximum,
 * which costs models^2 x draws operations instead of models^3 x draws. */
#include "select/confidence_set.h"

#include "base/random.h"
#include "numeric/distributions.h"
#include "numeric/matrix.h"

#include <math.h>
#include <string.h>

/* 1000 bootstrap draws resolve a p-value to about 0.01; blocks of draws bound the memory. */
enum { DRAWS = 1000, DRAW_BLOCK = 100 };

/* Mean losses that agree to this relative tolerance come from duplicate fits. */
static const double TIE_TOLERANCE = 1e-7;

typedef struct bootstrap {
    size_t count;
    size_t unit_count;
    const double *df;
    double loss_per_df;
    double *differences;     /* each model's mean loss minus the first's */
    double tolerance;        /* smaller differences count as 0 */
    ms_matrix draws;         /* the centred bootstrap differences, a column for each model */
    ms_matrix errors;        /* the bootstrap standard error of each pair's difference */
    double t_factors[DRAWS]; /* widen the null distribution from normal to Student's t */
} bootstrap;

/* Returns the mean of `losses` minus `best`, and writes the centred differences to `centred`. */
static double centre_difference(size_t count, const double *losses, const double *best,
                                double *centred)
{
    double mean = 0;
    for (size_t unit = 0; unit < count; unit++)
        mean += centred[unit] = losses[unit] - best[unit];
    mean /= (double)count;
    for (size_t unit = 0; unit < count; unit++)
        centred[unit] -= mean;
    return mean;
}

static ms_status resample(ms_task *task, bootstrap *boot, const double *const *losses,
                          ms_arena *arena)
{
    MS_SCRATCH(scratch);
    size_t units = boot->unit_count;
    ms_matrix centred, resamples;
    MS_TRY(ms_matrix_new(task, &scratch, units, boot->count, &centred));
    MS_TRY(ms_matrix_new(task, &scratch, units, DRAW_BLOCK, &resamples));
    MS_TRY(ms_matrix_new(task, arena, DRAWS, boot->count, &boot->draws));
    for (size_t model = 0; model < boot->count; model++)
        centre_difference(units, losses[model], losses[0], ms_matrix_column(centred, model));

    ms_random random = ms_random_stream((uint64_t)task->options->seed, "confidence set", 0);
    for (size_t first = 0; first < DRAWS; first += DRAW_BLOCK) {
        for (size_t draw = 0; draw < DRAW_BLOCK; draw++) {
            double *counts = ms_matrix_column(resamples, draw);
            memset(counts, 0, units * sizeof *counts);
            for (size_t pick = 0; pick < units; pick++)
                counts[(ms_random_bits(&random) >> 32) * units >> 32]++;
        }
        ms_matrix_multiply(1 / (double)units, resamples, MS_TRANSPOSED, centred, MS_PLAIN, 0,
                           ms_matrix_part(boot->draws, first, DRAW_BLOCK, 0, boot->count));
        MS_TRY(ms_task_poll(task));
    }

    /* A standard error from a few folds or groups is itself uncertain. As in Student's t, each draw
     * is divided by a value of sqrt(chi^2/dof), here one of its evenly spaced quantiles. */
    double dof = (double)units - 1;
    for (size_t draw = 0; draw < DRAWS; draw++)
        boot->t_factors[draw] =
            sqrt(dof / (2 * ms_gamma_quantile(((double)draw + 0.5) / DRAWS, dof / 2)));
    return MODSEL_OK;
}

static ms_status find_standard_errors(ms_task *task, bootstrap *boot, ms_arena *arena)
{
    MS_TRY(ms_matrix_new(task, arena, boot->count, boot->count, &boot->errors));
    for (size_t i = 0; i < boot->count; i++) {
        for (size_t j = 0; j < i; j++) {
            const double *a = ms_matrix_column(boot->draws, i),
                         *b = ms_matrix_column(boot->draws, j);
            double squares[4] = {0};
            for (size_t draw = 0; draw < DRAWS; draw += 4)
                for (size_t lane = 0; lane < 4; lane++)
                    squares[lane] +=
                        (a[draw + lane] - b[draw + lane]) * (a[draw + lane] - b[draw + lane]);
            ms_matrix_column(boot->errors, i)[j] = ms_matrix_column(boot->errors, j)[i] =
                sqrt((squares[0] + squares[1] + squares[2] + squares[3]) / DRAWS);
        }
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

/* Returns the t statistic of a positive difference. An overflow counts as infinitely bad. */
static double statistic(const bootstrap *boot, double difference, double error)
{
    if (difference <= boot->tolerance)
        return 0;
    return isfinite(difference) && isfinite(error) ? difference / error : INFINITY;
}

/* The loss difference of nested models q parameters apart varies as loss_per_df times a noncentral
 * chi-squared on q degrees of freedom, whose variance is 4 * noncentrality + 2q. Paired losses hold
 * the fits fixed, and their error vanishes as the two fits coincide, which is just when the larger
 * model is furthest behind. The second-order term 2q does not vanish, so it is added. */
static double error_of_difference(const bootstrap *boot, size_t model, size_t other)
{
    double units = (double)boot->unit_count;
    double paired = sqrt(units / (units - 1)) * ms_matrix_column(boot->errors, model)[other];
    double second_order = sqrt(2 * fabs(boot->df[model] - boot->df[other])) * boot->loss_per_df;
    return isfinite(second_order) ? hypot(paired, second_order) : paired;
}

/* Returns the largest statistic of `model` against a remaining model, which is `*partner`. */
static double max_statistic(const bootstrap *boot, size_t model, const bool *eliminated,
                            size_t *partner)
{
    double largest = 0;
    *partner = model;
    for (size_t other = 0; other < boot->count; other++) {
        double t = eliminated[other]
                       ? 0
                       : statistic(boot, boot->differences[model] - boot->differences[other],
                                   error_of_difference(boot, model, other));
        if (t > largest) {
            largest = t;
            *partner = other;
        }
    }
    return largest;
}

/* `order[k]` is the model that leaves a set of k + 1, whose statistic is `ranges[k]`. */
static ms_status order_eliminations(ms_task *task, const bootstrap *boot, size_t *order,
                                    double *range_statistics)
{
    MS_SCRATCH(scratch);
    bool *eliminated;
    size_t *partners;
    double *largest;
    MS_ALLOC(task, &scratch, eliminated, boot->count);
    MS_ALLOC(task, &scratch, partners, boot->count);
    MS_ALLOC(task, &scratch, largest, boot->count);
    for (size_t size = boot->count; size > 0; size--) {
        size_t next = SIZE_MAX;
        for (size_t model = 0; model < boot->count; model++) {
            if (eliminated[model])
                continue;
            if (size == boot->count || eliminated[partners[model]])
                largest[model] = max_statistic(boot, model, eliminated, &partners[model]);
            if (next == SIZE_MAX || largest[model] >= largest[next])
                next = model;
        }
        eliminated[next] = true;
        order[size - 1] = next;
        range_statistics[size - 1] = largest[next];
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

/* Updates each draw's maximum |t| with the pairs of model `order[newest]` and those before it. */
static void add_pairs(const bootstrap *boot, const size_t *order, size_t newest,
                      double *restrict maxima)
{
    const double *a = ms_matrix_column(boot->draws, order[newest]);
    for (size_t earlier = 0; earlier < newest; earlier++) {
        const double *b = ms_matrix_column(boot->draws, order[earlier]);
        double error = ms_matrix_column(boot->errors, order[newest])[order[earlier]];
        if (!(error > boot->tolerance) || isinf(error))
            continue;
        double scale = 1 / error;
        for (size_t draw = 0; draw < DRAWS; draw++) {
            double size = fabs(a[draw] - b[draw]) * scale;
            maxima[draw] = size > maxima[draw] ? size : maxima[draw];
        }
    }
}

static bool is_not_rejected(const bootstrap *boot, const double *maxima, double range, double level)
{
    size_t exceedances = 0;
    for (size_t draw = 0; draw < DRAWS; draw++)
        exceedances += maxima[draw] * boot->t_factors[draw] >= range;
    return (double)exceedances >= (1 - level) * DRAWS && exceedances > 0;
}

/* The confidence set is the largest set whose test of equal loss is not rejected. */
static ms_status run_tests(ms_task *task, const bootstrap *boot, double level, bool *in_set)
{
    MS_SCRATCH(scratch);
    size_t *order, size = 1;
    double *range_statistics, maxima[DRAWS] = {0};
    MS_ALLOC(task, &scratch, order, boot->count);
    MS_ALLOC(task, &scratch, range_statistics, boot->count);
    MS_TRY(order_eliminations(task, boot, order, range_statistics));
    for (size_t newest = 1; newest < boot->count; newest++) {
        add_pairs(boot, order, newest, maxima);
        if (is_not_rejected(boot, maxima, range_statistics[newest], level))
            size = newest + 1;
        MS_TRY(ms_task_poll(task));
    }
    for (size_t position = 0; position < boot->count; position++)
        in_set[order[position]] = position < size;
    return MODSEL_OK;
}

ms_status ms_confidence_set(ms_task *task, size_t model_count, size_t unit_count,
                            const double *const *losses, const double *df, double loss_per_df,
                            double level, bool *in_set, double *paired_se)
{
    for (size_t model = 0; model < model_count; model++) {
        in_set[model] = true;
        paired_se[model] = model == 0 ? 0 : NAN;
    }
    if (model_count < 2 || unit_count < 2)
        return MODSEL_OK;

    MS_SCRATCH(scratch);
    bootstrap boot = {
        .count = model_count, .unit_count = unit_count, .df = df, .loss_per_df = loss_per_df};
    double *centred, units = (double)unit_count;
    MS_ALLOC(task, &scratch, boot.differences, model_count);
    MS_ALLOC(task, &scratch, centred, unit_count);
    for (size_t unit = 0; unit < unit_count; unit++)
        boot.tolerance += TIE_TOLERANCE * fabs(losses[0][unit]) / units;
    for (size_t model = 1; model < model_count; model++) {
        boot.differences[model] = centre_difference(unit_count, losses[model], losses[0], centred);
        double error = sqrt(ms_dot(unit_count, centred, centred) / (units * (units - 1)));
        paired_se[model] = isfinite(error) ? error : NAN;
    }
    MS_TRY(resample(task, &boot, losses, &scratch));
    MS_TRY(find_standard_errors(task, &boot, &scratch));
    return run_tests(task, &boot, level, in_set);
}
