#include "base/options.h"

#include "base/number.h"
#include "base/spelling.h"
#include "base/task.h"

#include <math.h>
#include <string.h>

typedef enum { TEXT, FLAG, COUNT, PROBABILITY, CHOICE, NAMES, LINES, NUMBERS } value_kind;

typedef struct option_spec {
    modsel_option description; /* a CHOICE's `value` lists its words */
    value_kind kind;
    size_t field;
    double min;
    double max;
} option_spec;

#define OPTION(name, value, group, help, kind, field, min, max)                                    \
    {                                                                                              \
        {name, value, group, help}, kind, offsetof(ms_options, field), min, max                    \
    }
#define PLAIN(name, value, group, help, kind, field)                                               \
    OPTION(name, value, group, help, kind, field, 0, 0)

static const option_spec SPECS[] = {
    PLAIN("response", "COLUMN", "data", "the column to predict", TEXT, response),
    PLAIN("separator", "CHARACTER", "data", "between cells, or tab or space (recognised)", TEXT,
          separator),
    PLAIN("decimal", "CHARACTER", "data", "the decimal mark (recognised)", TEXT, decimal),
    PLAIN("encoding", "NAME", "data", "of the table, such as latin1 or utf-16 (utf-8)", TEXT,
          encoding),
    OPTION("skip-rows", "N", "data", "lines above the header (recognised)", COUNT, skip_rows, 0,
           1e9),
    OPTION("max-rows", "N", "data", "the most rows to read (all)", COUNT, max_rows, 1, 2e9),
    PLAIN("columns", "NAME,...", "data", "names the columns of a file that has no header", NAMES,
          columns),
    PLAIN("date-order", "dmy|mdy|ymd", "data", "of dates such as 01/02/2024 (recognised)", CHOICE,
          date_order),
    PLAIN("na-values", "LIST|none", "data", "more cells that mean missing, such as -999", NAMES,
          na_values),
    PLAIN("missing", "drop|impute", "data", "drops the rows with gaps in predictors, or fills them",
          CHOICE, missing),
    PLAIN("filter", "CONDITION", "data", "keeps the rows where it holds, such as 'time > 0'", TEXT,
          filter),
    PLAIN("drop", "COLUMN,...", "data", "columns to leave out of `.`", NAMES, drop),

    PLAIN("family", "NAME", "likelihood", NULL, TEXT, family), /* described by ms_family_option */
    PLAIN("success", "LEVEL", "likelihood", "the modelled value of a response that has two", TEXT,
          success),
    PLAIN("link", "identity|log|logit|probit|square|inverse", "likelihood", "(the family's own)",
          TEXT, link),
    PLAIN("sigma", "VALUE|EXPRESSION", "likelihood", "the known standard deviation of the noise",
          TEXT, sigma),
    PLAIN("sigma-units", "response|transformed", "likelihood",
          "whether --sigma is that of y or of a left side such as log(y)", CHOICE, sigma_units),
    PLAIN("weights", "EXPRESSION", "likelihood",
          "precision weights or binomial trials, such as n or 1/x^2", TEXT, weights),
    PLAIN("offset", "EXPRESSION", "likelihood", "added to the linear predictor", TEXT, offset),
    PLAIN("time", "COLUMN", "likelihood", "orders the rows for `with ar=1` (the rows' own order)",
          TEXT, time),
    PLAIN("covariance", "FILE", "likelihood",
          "the known covariance of the errors, as rows of numbers", TEXT, covariance),

    PLAIN("dialect", "TOOL", "models",
          "of files of models: pysr, julia, operon, gplearn, heuristiclab, bingo, gomea, tir, "
          "eggp, esr or sympy",
          TEXT, dialect),
    PLAIN("models-encoding", "NAME", "models", "of files of models (utf-8)", TEXT, models_encoding),
    PLAIN("variables", "COLUMN,...", "models", "the columns that x0, x1, ... count (those of `.`)",
          NAMES, variables),
    PLAIN("no-refit", NULL, "models", "score imported formulas as they stand", FLAG, no_refit),
    PLAIN("no-simplify", NULL, "models", "keep the spelling of imported and searched formulas",
          FLAG, no_simplify),
    PLAIN("formulas-unseen", NULL, "models",
          "the tool that made the imported formulas saw none of these rows", FLAG, formulas_unseen),

    PLAIN("criteria", "LIST|all", "choosing", "to compute (aic,aicc,bic,mdl)", NAMES, criteria),
    PLAIN("by", "CRITERION", "choosing", "the one that ranks (follows the goal)", TEXT, by),
    PLAIN("goal", "infer|predict", "choosing", "rank by bic or mdl, or by cv", CHOICE, goal),
    PLAIN("level", "SHARE", "choosing", "of confidence sets and intervals (0.95)", PROBABILITY,
          level),
    PLAIN("intervals", "wald|profile", "choosing", "of parameters (profile for a chosen formula)",
          CHOICE, intervals),
    PLAIN("derive", "'NAME = FORMULA'", "choosing", "a function of the parameters; may be repeated",
          LINES, derive),
    PLAIN("rule", "min|1se", "choosing", "the best, or the simplest within one error (min)", CHOICE,
          rule),
    PLAIN("alphabet", "used|all", "choosing", "the symbols that mdl pays for (used)", CHOICE,
          alphabet),
    PLAIN("model-prior", "uniform|size", "choosing", "equal over models, or over sizes (uniform)",
          CHOICE, model_prior),
    PLAIN("unit", "nats|bits|dits", "choosing", "of mdl (nats)", CHOICE, unit),
    PLAIN("no-recheck", NULL, "choosing", "keep the noise as typed, even if a check refutes it",
          FLAG, no_recheck),

    OPTION("folds", "K", "resampling", "1 is no split, and the row count leave-one-out (10)", COUNT,
           folds, 1, 2e9),
    PLAIN("scheme", "random|interleaved|blocks|forward", "resampling",
          "how rows go to folds (random)", CHOICE, scheme),
    PLAIN("fold-column", "COLUMN", "resampling", "your own folds", TEXT, fold_column),
    PLAIN("group", "COLUMN", "resampling", "rows that must stay together", TEXT, group),
    PLAIN("stratify", NULL, "resampling", "balance the response over folds (on for binomial)", FLAG,
          stratify),
    PLAIN("no-stratify", NULL, "resampling", "do not balance it", FLAG, no_stratify),
    OPTION("repeats", "R", "resampling", "of the split (1), or of a study's simulation", COUNT,
           repeats, 1, 1e7),
    PLAIN("metric", "mse|rmse|mae|r2|deviance|logloss|error|auc", "resampling",
          "of cv, validation and test (mse, deviance or logloss)", TEXT, metric),
    PLAIN("aggregate", "pooled|mean|median|worst", "resampling", "over folds (pooled)", CHOICE,
          aggregate),
    OPTION("holdout", "70,20,10", "resampling", "shares that train, validate and test", NUMBERS,
           holdout, 1e-9, 1e12),
    PLAIN("train-column", "COLUMN", "resampling", "1 trains and 0 tests", TEXT, train_column),
    PLAIN("test", "FILE", "resampling", "rows to test on", TEXT, test),
    PLAIN("nested", NULL, "resampling", "estimate the error of the whole choice", FLAG, nested),

    PLAIN("verbose", NULL, "output", "every criterion, model and warning, not one screen", FLAG,
          verbose),
    OPTION("top", "N", "output", "rows to show (a few; 20 if verbose; all in JSON and CSV)", COUNT,
           top, 1, 1e15),
    PLAIN("final", "refit|ensemble|average", "output", "the model to save (refit)", CHOICE, final),
    PLAIN("command", "TEXT", "output", "what the report shows as the way to repeat the run", TEXT,
          command),
    PLAIN("unseen", "refuse|mean", "output", "for a level that the saved model never met (refuse)",
          CHOICE, unseen),

    OPTION("threads", "N", "running", "(OMP_NUM_THREADS, or all cores)", COUNT, threads, 1, 1024),
    OPTION("seed", "N", "running", "of everything random (1)", COUNT, seed, 0, 9e15),
    OPTION("starts", "N", "running", "for each nonlinear fit (as many as it needs)", COUNT, starts,
           1, 1e6),
    PLAIN("checkpoint", "FILE", "running", "keeps a search's progress, and resumes from it", TEXT,
          checkpoint),

    PLAIN("truth", "FORMULA", "study", "what generates the response", TEXT, truth),
    OPTION("rows", "N,...", "study", "in each training set; a list gives learning curves", NUMBERS,
           rows, 1, 1e7),
    PLAIN("draw", "'x ~ uniform(-1, 1)'", "study", "how predictors are drawn; repeatable", LINES,
          draw),
};

ms_options ms_options_default(void)
{
    return (ms_options){
        .skip_rows = -1,
        .level = 0.95,
        .alphabet = MS_ALPHABET_USED,
        .model_prior = MS_MODEL_PRIOR_UNIFORM,
        .unit = MS_UNIT_NATS,
        .scheme = MS_SCHEME_RANDOM,
        .aggregate = MS_AGGREGATE_POOLED,
        .final = MS_FINAL_REFIT,
        .seed = 1,
    };
}

const modsel_option *ms_option_at(size_t index)
{
    return index < MS_COUNT_OF(SPECS) ? &SPECS[index].description : NULL;
}

static bool same_name(const char *known, const char *given)
{
    for (; *known && (*known == *given || (*known == '-' && *given == '_')); known++)
        given++;
    return *known == *given;
}

static ms_status find_spec(ms_task *task, const char *name, const option_spec **spec)
{
    const char *nearest = NULL;
    size_t min_distance = MS_EDIT_DISTANCE_CAP;
    for (*spec = SPECS; *spec < SPECS + MS_COUNT_OF(SPECS); ++*spec) {
        if (same_name((*spec)->description.name, name))
            return MODSEL_OK;
        size_t distance = ms_edit_distance((*spec)->description.name, name);
        if (distance < min_distance) {
            min_distance = distance;
            nearest = (*spec)->description.name;
        }
    }
    if (nearest)
        return ms_fail(task, MODSEL_ERROR_USAGE, "unknown option --%s; did you mean --%s?", name,
                       nearest);
    return ms_fail(task, MODSEL_ERROR_USAGE, "unknown option --%s", name);
}

static ms_status fail_value(ms_task *task, const option_spec *spec, const char *wanted,
                            const char *value)
{
    return ms_fail(task, MODSEL_ERROR_USAGE, "--%s takes %s, not '%s'", spec->description.name,
                   wanted, value);
}

/* Appends the items that commas separate, trimmed. Back-ticks quote a name that has a comma. */
static ms_status split_list(ms_task *task, ms_arena *arena, const char *value, ms_names *names)
{
    while (*(value += strspn(value, ", "))) {
        const char *closing = *value == '`' ? strchr(value + 1, '`') : NULL;
        const char *first = closing ? value + 1 : value;
        const char *last = closing ? closing : value + strcspn(value, ",");
        value = closing ? closing + 1 : last;
        while (!closing && last[-1] == ' ')
            last--;
        const char *name = ms_arena_string(arena, first, (size_t)(last - first));
        MS_NEED(task, name);
        MS_PUSH(task, arena, names, name);
    }
    return MODSEL_OK;
}

static ms_status set_numbers(ms_task *task, ms_arena *arena, const option_spec *spec,
                             const char *value, ms_numbers *field)
{
    ms_names items = {0};
    ms_numbers numbers = {0};
    MS_TRY(split_list(task, arena, value, &items));
    for (size_t i = 0; i < items.count; i++) {
        double number;
        if (!ms_number_parse(items.items[i], &number) || number < spec->min)
            return fail_value(task, spec, "positive numbers with commas between them", value);
        if (number > spec->max)
            return ms_fail(task, MODSEL_ERROR_USAGE, "--%s takes numbers up to %.0f, not %s",
                           spec->description.name, spec->max, items.items[i]);
        MS_PUSH(task, arena, &numbers, number);
    }
    *field = numbers;
    return MODSEL_OK;
}

static ms_status set_value(ms_task *task, ms_arena *arena, const option_spec *spec,
                           const char *value, void *field)
{
    double number;
    const char *copy;
    switch (spec->kind) {
    case FLAG:
        if (!ms_keyword_position("true|false", value))
            return fail_value(task, spec, "true or false", value);
        *(bool *)field = value[0] == 't';
        return MODSEL_OK;
    case COUNT:
        if (!ms_number_parse(value, &number) || number != floor(number) || number < spec->min ||
            number > spec->max)
            return ms_fail(task, MODSEL_ERROR_USAGE,
                           "--%s takes a whole number from %.0f to %.0f, not '%s'",
                           spec->description.name, spec->min, spec->max, value);
        *(int64_t *)field = (int64_t)number;
        return MODSEL_OK;
    case PROBABILITY:
        if (!ms_number_parse(value, &number) || number <= 0 || number >= 1)
            return fail_value(task, spec, "a number between 0 and 1, such as 0.95", value);
        *(double *)field = number;
        return MODSEL_OK;
    case CHOICE:
        if (!ms_keyword_position(spec->description.value, value))
            return fail_value(task, spec, spec->description.value, value);
        *(unsigned *)field = (unsigned)ms_keyword_position(spec->description.value, value);
        return MODSEL_OK;
    case NAMES:
        return split_list(task, arena, value, field);
    case NUMBERS:
        return set_numbers(task, arena, spec, value, field);
    case TEXT:
    case LINES:
        MS_NEED(task, copy = ms_arena_string(arena, value, strlen(value)));
        if (spec->kind == LINES)
            MS_PUSH(task, arena, (ms_names *)field, copy);
        else
            *(const char **)field = copy;
    }
    return MODSEL_OK;
}

ms_status ms_options_set(ms_options *options, ms_task *task, ms_arena *arena, const char *name,
                         const char *value)
{
    const option_spec *spec;
    MS_TRY(find_spec(task, name, &spec));
    if (!value && spec->kind == FLAG)
        value = "true";
    if (!value || !*value)
        return ms_fail(task, MODSEL_ERROR_USAGE, "--%s needs a value", spec->description.name);
    MS_TRY(set_value(task, arena, spec, value, (char *)options + spec->field));
    options->scheme_is_given |= spec->field == offsetof(ms_options, scheme);
    return MODSEL_OK;
}

static bool copy_text(ms_arena *arena, const char **text)
{
    return !*text || (*text = ms_arena_string(arena, *text, strlen(*text)));
}

ms_status ms_options_copy(const ms_options *options, ms_task *task, ms_arena *arena,
                          ms_options *copy)
{
    *copy = *options;
    for (const option_spec *spec = SPECS; spec < SPECS + MS_COUNT_OF(SPECS); spec++) {
        void *field = (char *)copy + spec->field;
        if (spec->kind == TEXT) {
            MS_NEED(task, copy_text(arena, field));
        } else if (spec->kind == NUMBERS) {
            ms_numbers *numbers = field;
            numbers->capacity = numbers->count;
            numbers->items = ms_arena_copy(arena, numbers->items, numbers->count, sizeof(double));
            MS_NEED(task, numbers->items);
        } else if (spec->kind == NAMES || spec->kind == LINES) {
            ms_names *names = field;
            names->capacity = names->count;
            names->items = ms_arena_copy(arena, names->items, names->count, sizeof(char *));
            MS_NEED(task, names->items);
            for (size_t i = 0; i < names->count; i++)
                MS_NEED(task, copy_text(arena, &names->items[i]));
        }
    }
    return MODSEL_OK;
}
