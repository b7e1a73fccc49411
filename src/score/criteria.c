/* The table of criteria, and the prior over models. */
#include "score/criteria.h"

#include "numeric/distributions.h"

#include <string.h>

static const ms_criterion *const CRITERIA[] = {
    &ms_criterion_aic,  &ms_criterion_aicc,       &ms_criterion_bic,   &ms_criterion_ebic,
    &ms_criterion_hqic, &ms_criterion_mdl,        &ms_criterion_fbf,   &ms_criterion_cp,
    &ms_criterion_risk, &ms_criterion_gcv,        &ms_criterion_press, &ms_criterion_loo,
    &ms_criterion_cv,   &ms_criterion_validation, &ms_criterion_test,  &ms_criterion_evidence,
    &ms_criterion_fia,  &ms_criterion_dic,        &ms_criterion_waic,  &ms_criterion_looic,
    &ms_criterion_srm,  &ms_criterion_edf,
};

const ms_criterion *ms_criterion_at(size_t index)
{
    return index < MS_COUNT_OF(CRITERIA) ? CRITERIA[index] : NULL;
}

const ms_criterion *ms_criterion_find(const char *name)
{
    for (size_t i = 0; i < MS_COUNT_OF(CRITERIA); i++)
        if (strcmp(CRITERIA[i]->name, name) == 0)
            return CRITERIA[i];
    return NULL;
}

double ms_criterion_log_prior(const ms_criterion *criterion, const ms_options *options, size_t size,
                              size_t available)
{
    if (!ms_criterion_has(criterion, MS_MARGINAL_LIKELIHOOD) ||
        options->model_prior != MS_MODEL_PRIOR_SIZE || size > available)
        return 0;
    return -ms_log_choose((double)available, (double)size);
}
