/* Writes the line-up's search for a formula, where the data are precise enough to show one. */
#include "plan/line_up.h"

#include "numeric/summary.h"
#include "table/dates.h"

#include <math.h>

enum {
    MAX_VARIABLES = 4,
    MIN_ROWS_PER_VARIABLE = 25, /* with fewer, some formula wins by chance */
    MAX_ROWS = 2000,            /* with more, a search in every fold is too slow to be a default */
    RESPONSE_SIZE = 1000 /* far from the predictors' 1, so that every formula must fit a scale */
};

/* The largest share of the variance that neighbouring rows may leave unexplained. With several
 * predictors neighbours are far apart, so the share includes part of the signal. */
static const double MAX_NOISE_IN_ONE = 0.005, MAX_NOISE_IN_SEVERAL = 0.1;

static ms_range range_in_training(const line_up *list, size_t column)
{
    ms_range range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < list->train.count; i++) {
        const double x =
            ms_column_at(&list->run->data.table->columns[column], ms_rows_at(list->train, i));
        range = (ms_range){fmin(range.low, x), fmax(range.high, x)};
    }
    return range;
}

/* The first-nearest-neighbour estimate of the noise variance, over the response's variance. */
static ms_status estimate_noise(const line_up *list, double *share)
{
    const ms_data *data = &list->run->data;
    const size_t rows = list->train.count, width = list->count;
    MS_SCRATCH(scratch);
    double *points, *y, noise = 0, total = 0;
    MS_ALLOC(list->task, &scratch, points, rows * width);
    MS_ALLOC(list->task, &scratch, y, rows);
    for (size_t j = 0; j < width; j++) {
        const size_t column = list->predictors[j].column;
        const ms_range range = range_in_training(list, column);
        for (size_t i = 0; i < rows; i++)
            points[i * width + j] =
                ms_column_at(&data->table->columns[column], ms_rows_at(list->train, i)) /
                (range.high - range.low);
    }
    for (size_t i = 0; i < rows; i++)
        y[i] = data->y[ms_rows_at(list->train, i)];
    const double mean = ms_weighted_mean(rows, y, NULL);
    for (size_t i = 0; i < rows; i++) {
        double least = INFINITY, nearest = NAN;
        for (size_t k = 0; k < rows; k++) {
            double distance = 0;
            for (size_t j = 0; j < width; j++) {
                const double gap = points[i * width + j] - points[k * width + j];
                distance += gap * gap;
            }
            /* The margin keeps rounding, and so the units, from choosing between equal gaps. */
            if (k != i && distance < least * (1 - 1e-9)) {
                least = distance;
                nearest = y[k];
            }
        }
        noise += (y[i] - nearest) * (y[i] - nearest) / 2;
        total += (y[i] - mean) * (y[i] - mean);
    }
    *share = noise / total;
    return MODSEL_OK;
}

/* Dividing a column by its largest size makes the search the same in any units. */
static void write_scaled(const line_up *list, size_t column, double size, ms_text *out)
{
    const ms_range range = range_in_training(list, column);
    ms_line_up_write_column(list, column, out);
    ms_text_printf(out, "/%.15g", fmax(fabs(range.low), fabs(range.high)) / size);
}

ms_status ms_line_up_add_discover(line_up *list, bool *is_added)
{
    const ms_data *data = &list->run->data;
    const ms_options *options = list->task->options;
    *is_added = false;
    if (!list->gaussian || list->count == 0 || list->count > MAX_VARIABLES ||
        list->quantities < list->count || list->rows < MIN_ROWS_PER_VARIABLE * list->count ||
        list->rows > MAX_ROWS || data->likelihood.errors || options->sigma || options->offset ||
        options->link)
        return MODSEL_OK;
    for (size_t i = 0; i < list->count; i++)
        if (ms_kind_is_date(data->table->columns[list->predictors[i].column].kind))
            return MODSEL_OK;
    /* Countless formulas pass through a few points, however often those are measured. */
    if (list->count == 1 && list->predictors[0].summary.distinct <= FEW_LEVELS)
        return MODSEL_OK;
    double noise;
    MS_TRY(estimate_noise(list, &noise));
    if (!(noise < (list->count == 1 ? MAX_NOISE_IN_ONE : MAX_NOISE_IN_SEVERAL)))
        return MODSEL_OK;
    MS_TEXT(model);
    ms_text_add(&model, "discover(");
    write_scaled(list, data->response, RESPONSE_SIZE, &model);
    for (size_t i = 0; i < list->count; i++) {
        ms_text_add(&model, i == 0 ? " ~ I(" : " + I(");
        write_scaled(list, list->predictors[i].column, 1, &model);
        ms_text_char(&model, ')');
    }
    /* In several variables, waves mostly serve as obscure approximations. */
    ms_text_add(&model, list->count > 1 ? ", ops=[add, sub, mul, div, pow, exp, log]" : "");
    ms_text_add(&model, ", effort=0.01, size=20, keep=1)");
    *is_added = true;
    return ms_line_up_add_text(list, &model);
}
