/* Writes the line-up's curves in one quantity, alone or for each level of a factor. */
#include "plan/line_up.h"

#include <math.h>

enum { MIN_SMOOTH_ROWS = 20 };

enum {
    POSITIVE = 1, /* needs a positive predictor */
    LOG_RESPONSE = 2,
    SKEWED = 4, /* is worth trying only for a skewed response */
    POOLED = 8, /* is not tried for each level */
    DECAYS = 16 /* can follow a growing response only by putting a pole just beyond the data */
};

typedef struct curve {
    const char *name;
    const char *left;
    const char *right;
    size_t parameters;
    unsigned flags;
} curve;

/* These are linear in their parameters, and so mean the same under any link. */
static const curve LINES[] = {
    {"linear", "@", "#", 2, 0},
    {"quadratic", "@", "poly(#, 2)", 3, 0},
    {"cubic", "@", "poly(#, 3)", 4, POOLED},
    {"logarithmic", "@", "log(#)", 2, POSITIVE},
    {"inverse", "@", "I(1/#)", 2, POSITIVE | POOLED},
    {"log_log", "log(@)", "log(#)", 2, POSITIVE | LOG_RESPONSE},
    {"log_linear", "log(@)", "#", 2, LOG_RESPONSE},
    {"log_quadratic", "log(@)", "poly(#, 2)", 3, LOG_RESPONSE | SKEWED},
};

/* Each has a parameter for the scale of either variable, and `a` is that of the response. */
static const curve FORMULAS[] = {
    {"power", "@", "$a*#^$b", 2, POSITIVE},
    {"michaelis_menten", "@", "$a*#/($b + #)", 2, POSITIVE},
    {"hyperbolic", "@", "$a/($b + #)", 2, POOLED | DECAYS},
    {"exponential", "@", "$a*exp($b*%)", 2, 0},
    {"asymptotic", "@", "$a + $b*exp(-$c*%)", 3, 0},
    {"logistic", "@", "$a/(1 + exp(-$b*(# - $c)))", 3, 0},
    {"gompertz", "@", "$a*exp(-exp(-$b*(# - $c)))", 3, POOLED},
    {"peak", "@", "$a*exp(-((# - $b)/$c)^2)", 3, POOLED},
    {"sigmoid", "@", "$d + $a/(1 + exp(-$b*(# - $c)))", 4, POOLED},
};

/* Whether the size of the response has a negative covariance with the predictor. */
static bool response_decays(const line_up *list)
{
    const ms_data *data = &list->run->data;
    const ms_column *column = &data->table->columns[list->predictors[0].column];
    double mean_x = 0, mean_y = 0, products = 0;
    for (size_t i = 0; i < list->train.count; i++) {
        const size_t row = ms_rows_at(list->train, i);
        const double gap = ms_column_at(column, row) - mean_x, y = fabs(data->y[row]);
        mean_x += gap / (double)(i + 1);
        mean_y += (y - mean_y) / (double)(i + 1);
        products += gap * (y - mean_y);
    }
    return products < 0;
}

/* A curve needs as many distinct points as parameters, and two rows for each. */
static bool suits(const line_up *list, const curve *next)
{
    const column_summary *x = &list->predictors[0].summary;
    if (next == LINES)
        return true;
    if ((next->flags & DECAYS) && !response_decays(list))
        return false;
    return (x->positive || !(next->flags & POSITIVE)) &&
           (list->may_log_response || !(next->flags & LOG_RESPONSE)) &&
           (list->response.skewed || !(next->flags & SKEWED)) && x->distinct > 2 &&
           x->distinct >= next->parameters && 2 * next->parameters <= list->rows;
}

static ms_status add_curve(line_up *list, const char *suffix, const curve *next, char relation,
                           const char *ending)
{
    MS_TEXT(pattern);
    ms_text_printf(&pattern, "%s%s: %s %c %s%s", next->name, suffix, next->left, relation,
                   next->right, ending);
    MS_TRY(ms_text_finish(&pattern, list->task));
    return ms_line_up_add_in_families(list, pattern.bytes);
}

static ms_status add_variants(line_up *list, const curve *next, bool is_formula)
{
    const char relation = is_formula ? '=' : '~';
    const size_t levels = list->predictors[list->count - 1].levels;
    MS_TRY(add_curve(list, "", next, relation, ""));
    if (levels < 2 || (next->flags & POOLED) || 2 * (next->parameters + levels - 1) > list->rows)
        return MODSEL_OK;
    list->by_level = "a";
    MS_TRY(add_curve(list, is_formula ? "_scaled" : "_shifted", next, relation,
                     is_formula ? "" : " + {"));
    list->by_level = "abc";
    if (2 * next->parameters * levels <= list->rows)
        MS_TRY(add_curve(list, "_by_level", next, relation, is_formula ? "" : "*{"));
    list->by_level = NULL;
    return MODSEL_OK;
}

/* A gam that has shrunk to a line would beat that line by a fraction of a degree of freedom under
 * BIC. So natural splines, which pay for whole ones, take its place unless cv ranks. */
static ms_status add_smooth(line_up *list, const char *prefix, const char *left)
{
    static const size_t SPLINE_DF[] = {3, 5, 8, 12};
    const line_up_predictor *x = &list->predictors[0];
    const bool by_cv = list->run->data.groups || list->task->options->goal == MS_GOAL_PREDICT;
    for (size_t i = 0; i < (by_cv ? 1 : MS_COUNT_OF(SPLINE_DF)); i++) {
        const size_t df = SPLINE_DF[i];
        if (MIN_ROWS_PER_COLUMN * (df + list->columns) > list->rows ||
            (i > 0 && x->summary.distinct <= FEW_LEVELS))
            break;
        MS_TEXT(pattern);
        if (by_cv)
            ms_text_printf(&pattern, "%sgam: gam(%s ~ !)", prefix, left);
        else
            ms_text_printf(&pattern, "%sspline_%zu: %s ~ ns(%s, %zu)%s", prefix, df, left,
                           x->summary.skewed ? "log(#)" : "#", df, list->count > 1 ? " + {" : "");
        MS_TRY(ms_text_finish(&pattern, list->task));
        MS_TRY(ms_line_up_add(list, pattern.bytes));
    }
    return MODSEL_OK;
}

static ms_status add_smooths(line_up *list)
{
    if (list->categorical || list->run->data.likelihood.errors ||
        list->predictors[0].summary.distinct < FEW_LEVELS / 2 || list->rows < MIN_SMOOTH_ROWS)
        return MODSEL_OK;
    if (!list->response.spans_decades)
        MS_TRY(add_smooth(list, "", "@"));
    return list->response.skewed ? add_smooth(list, "log_", "log(@)") : MODSEL_OK;
}

ms_status ms_line_up_add_curves(line_up *list)
{
    if (list->count > 1)
        MS_TRY(ms_line_up_add_in_families(list, "levels: @ ~ {"));
    for (const curve *next = LINES; next < LINES + MS_COUNT_OF(LINES); next++)
        if (suits(list, next))
            MS_TRY(add_variants(list, next, false));
    for (const curve *next = FORMULAS; next < FORMULAS + MS_COUNT_OF(FORMULAS); next++)
        if (list->gaussian && suits(list, next))
            MS_TRY(add_variants(list, next, true));
    return add_smooths(list);
}
