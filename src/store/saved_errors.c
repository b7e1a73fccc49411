#include "store/saved_errors.h"

#include "fit/mixed/random_effects.h"
#include "likelihood/variance_function.h"

ms_status ms_saved_errors_of(ms_task *task, const ms_likelihood *likelihood, ms_arena *arena,
                             ms_saved_errors *saved)
{
    const ms_errors *errors = likelihood->errors;
    const ms_basis *effects = errors ? ms_random_effects_basis(errors) : NULL;
    const ms_variance_function *function = ms_variance_function_of(errors);
    *saved = (ms_saved_errors){!errors || function || !errors->absorbs_scale,
                               .factor = likelihood->error_values};
    if (effects)
        saved->effects = *effects;
    if (!function)
        return MODSEL_OK;
    double reported[MS_MAX_SIGMA_PARAMETERS];
    errors->structure->report(errors, likelihood->error_values, 1, reported);
    ms_node *nodes =
        ms_arena_copy(arena, function->sigma.nodes, function->sigma.count, sizeof *nodes);
    MS_NEED(task, nodes);
    for (ms_node *node = nodes; node < nodes + function->sigma.count; node++)
        if (node->op == MS_OP_PARAMETER)
            *node = node->index < errors->count ? (ms_node){MS_OP_NUMBER, 0, reported[node->index]}
                                                : (ms_node){.op = MS_OP_PARAMETER};
    saved->sigma = (ms_expr){nodes, function->sigma.count};
    return MODSEL_OK;
}

ms_status ms_saved_errors_restore(ms_task *task, const ms_saved_errors *saved, ms_arena *arena,
                                  ms_likelihood *likelihood)
{
    likelihood->error_values = saved->factor;
    if (saved->sigma.count > 0)
        return ms_variance_function_new(task, "sigma", saved->sigma, 0, NULL, arena,
                                        &likelihood->errors);
    if (saved->effects.count > 0)
        return ms_random_effects_new(task, "the saved model", MS_NO_COLUMN, &saved->effects, arena,
                                     &likelihood->errors);
    return MODSEL_OK;
}
