#include "plan/study_errors.h"

#include "base/number.h"
#include "likelihood/variance_function.h"

#include <math.h>
#include <string.h>

ms_status ms_study_check_errors(ms_task *task, const ms_run *run, ms_study_design design)
{
    for (size_t i = 0; i < run->candidates.count; i++) {
        const ms_candidate *candidate = run->candidates.kept[i];
        const ms_errors *errors = candidate->likelihood->errors;
        if (errors && !errors->is_diagonal && design == MS_DESIGN_BOOTSTRAP)
            return ms_fail(task, MODSEL_ERROR_USAGE,
                           "the bootstrap draws rows independently, which does not suit %s; give "
                           "a --truth with the --data",
                           errors->text);
    }
    return MODSEL_OK;
}

static bool is_name_of(const char *stated, const ms_errors *errors, size_t r)
{
    /* With one random effect, `sd` is enough. */
    return strcmp(stated, errors->names[r]) == 0 ||
           (strcmp(stated, "sd") == 0 && errors->count == 1 &&
            strncmp(errors->names[r], "sd[", 3) == 0);
}

static ms_status find_reported(ms_task *task, const ms_with *with, const ms_errors *errors,
                               double sigma, double *reported)
{
    const ms_variance_function *function = ms_variance_function_of(errors);
    for (size_t r = 0; r < errors->reported_count; r++)
        reported[r] = function ? function->parameters[r].start : r == 0 ? sigma : NAN;
    for (size_t i = 0; i < with->true_values.count; i++) {
        size_t r = 0;
        while (r < errors->reported_count &&
               !is_name_of(with->true_values.items[i].name, errors, r))
            r++;
        if (r == errors->reported_count)
            return ms_fail(task, MODSEL_ERROR_MODEL, "--truth: %s has no parameter %s",
                           errors->text, with->true_values.items[i].name);
        reported[r] = with->true_values.items[i].value;
    }
    for (size_t r = 0; r < errors->reported_count; r++)
        if (isnan(reported[r]))
            return ms_fail(task, MODSEL_ERROR_MODEL,
                           function ? "--truth: %s needs a value; add: where %s = 1"
                                    : "--truth: %s needs a value; add `%s`=0.5 to its clause",
                           errors->names[r], errors->names[r]);
    return MODSEL_OK;
}

ms_status ms_study_true_errors(ms_task *task, const ms_statement *truth, const char *sigma_text,
                               ms_arena *arena, ms_generator *generator)
{
    const ms_with *with = &truth->with;
    const ms_errors *errors = generator->errors.errors;
    double sigma = NAN;
    if (with->random && generator->design != MS_DESIGN_FIXED)
        return ms_fail(task, MODSEL_ERROR_USAGE, "a --truth with %s takes its groups from --data",
                       errors->text);
    if (truth->formula->transform.kind != MS_TRANSFORM_PLAIN)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "a --truth with %s needs the response alone on the left", errors->text);
    generator->transform = truth->formula->transform;
    if (errors->absorbs_scale ? sigma_text != NULL
                              : !(sigma_text && ms_number_parse(sigma_text, &sigma) && sigma > 0))
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       errors->absorbs_scale
                           ? "%s gives the size of the truth's noise, so it takes no --sigma"
                           : "a truth with %s needs a positive --sigma VALUE, the standard "
                             "deviation of its errors",
                       errors->text);
    double *reported, *values;
    MS_ALLOC(task, arena, reported, errors->reported_count);
    MS_ALLOC(task, arena, values, errors->count);
    MS_TRY(find_reported(task, with, errors, sigma, reported));
    if (errors->count > 0 && !errors->structure->from_reported(errors, reported, values))
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "--truth: the values given for %s are impossible; a series must be "
                       "stationary, and a covariance positive definite",
                       errors->text);
    generator->errors.error_values = values;
    generator->dispersion = errors->absorbs_scale ? 1 : sigma * sigma;
    return MODSEL_OK;
}
