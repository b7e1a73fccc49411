/* Gives each candidate its likelihood, from its `with` clause and the run's defaults. */
#include "plan/run.h"

#include "fit/mixed/random_effects.h"
#include "likelihood/scatter.h"

ms_status ms_run_candidate_likelihood(const ms_run *run, ms_task *task,
                                      const ms_statement *statement, ms_arena *arena,
                                      const ms_likelihood **result)
{
    const ms_with *with = &statement->with;
    *result = &run->default_likelihood;
    const size_t offset = statement->terms ? statement->terms->offset : 0;
    if (!with->text && !offset)
        return MODSEL_OK;
    if (with->true_values.count > 0)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s: %s is always estimated; only a study's --truth may state it",
                       statement->name, with->true_values.items[0].name);
    ms_likelihood *own = ms_arena_copy(arena, *result, 1, sizeof *own);
    MS_NEED(task, own);
    if (with->family && with->family != own->family) {
        if (own->errors)
            return ms_fail(task, MODSEL_ERROR_MODEL,
                           "%s is for the gaussian family, but '%s' has family=%s",
                           own->errors->text, statement->name, with->family->name);
        if (task->options->sigma)
            return ms_fail(task, MODSEL_ERROR_MODEL,
                           "--sigma is for the gaussian family, but '%s' has family=%s",
                           statement->name, with->family->name);
        *own = ms_likelihood_of(with->family);
        if (task->options->link)
            own->link = run->default_likelihood.link;
    }
    own->offset = offset;
    if (offset && own->family->is_categorical)
        return ms_fail(task, MODSEL_ERROR_MODEL, "the %s family takes no offset",
                       own->family->name);
    const ms_family *shared = run->data.likelihood.family;
    if (own->family->is_categorical != shared->is_categorical)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "the %s and %s families cannot be in one run, since one predicts a class "
                       "and the other a number",
                       shared->name, own->family->name);
    if (own->family != shared)
        MS_TRY(ms_run_check_response(run, task, own->family));
    if (with->link)
        own->link = with->link;
    if (own->family->is_categorical && own->link != own->family->default_link)
        return ms_fail(task, MODSEL_ERROR_MODEL, "the %s family takes no link but %s",
                       own->family->name, own->family->default_link->name);
    for (size_t j = 0; j < own->family->noise_count; j++) {
        own->fixed[j] |= with->fixed[j];
        if (with->fixed[j])
            own->noise[j] = with->noise[j];
    }
    const ms_errors *errors = with->errors;
    if (own->errors && ms_variance_function_of(errors))
        MS_TRY(ms_scatter_errors_new(task, own->errors, ms_variance_function_of(errors), arena,
                                     &errors));
    else if (errors && own->errors)
        return ms_fail(task, MODSEL_ERROR_MODEL, "%s: %s cannot be combined with %s",
                       statement->name, errors->text, own->errors->text);
    if (errors)
        *own = ms_likelihood_with_errors(*own, errors);
    if (with->random && own->errors)
        return ms_fail(task, MODSEL_ERROR_MODEL, "%s: %s cannot be combined with %s",
                       statement->name, with->random->text, own->errors->text);
    if (with->random)
        MS_TRY(ms_random_effects_of_term(task, with->random, &run->data, arena, &own->errors));
    if (own->errors && !ms_likelihood_is_quadratic(own))
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s: %s needs the gaussian family with the identity link, not the %s family "
                       "with the %s link",
                       statement->name, own->errors->text, own->family->name, own->link->name);
    *result = own;
    return MODSEL_OK;
}

void ms_run_compare_likelihoods(ms_run *run)
{
    const ms_candidate_set *set = &run->candidates;
    ms_data *data = &run->data;
    ms_likelihood_mix mix = {0};
    const ms_likelihood *first = NULL;
    bool lacks_noise = false;
    for (size_t i = 0; i < set->count; i++) {
        const ms_candidate *candidate = set->kept[i];
        if (candidate && candidate->error)
            continue;
        const ms_likelihood *own = candidate ? candidate->likelihood : &run->default_likelihood;
        if (!first) {
            first = own;
            data->loss_family = own->family;
        }
        ms_likelihood_mix_add(&mix, own, first, data->weights);
        data->loss_family = ms_common_loss_family(&mix, data->loss_family, own->family);
        lacks_noise |= candidate && candidate->learner && candidate->learner->opaque &&
                       ms_data_noise_count(&(ms_data){.likelihood = *own}) > 0;
    }
    if (!first)
        return;
    mix.by_logloss =
        (mix.noise || mix.links || run->prefers_logloss) && !mix.incomparable && !lacks_noise;
    data->mix = mix;
    if (first->family != data->likelihood.family)
        data->likelihood = ms_likelihood_of(first->family);
    data->likelihood.link = first->link;
}
