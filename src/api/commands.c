/* The public functions that rank, fit, split and study. */
#include "plan/commands.h"
#include "api/result.h"

modsel_status modsel_rank(modsel_context *context, const modsel_table *table,
                          const modsel_candidates *candidates, modsel_result **result)
{
    ms_run_input input = {table, context->test_table, .candidates = candidates};
    return ms_result_call(context, MS_RESULT_RANK, ms_run_rank, &input, result);
}

modsel_status modsel_fit(modsel_context *context, const modsel_table *table,
                         const modsel_candidates *candidates, modsel_result **result)
{
    ms_run_input input = {table, context->test_table, .candidates = candidates};
    return ms_result_call(context, MS_RESULT_FIT, ms_run_rank, &input, result);
}

modsel_status modsel_split(modsel_context *context, const modsel_table *table,
                           const modsel_candidates *candidates, modsel_result **result)
{
    ms_run_input input = {table, context->test_table, candidates, .split_only = true};
    return ms_result_call(context, MS_RESULT_SPLIT, ms_run_split, &input, result);
}

modsel_status modsel_study(modsel_context *context, const modsel_table *table,
                           const modsel_candidates *candidates, modsel_result **result)
{
    return ms_result_call(context, MS_RESULT_STUDY, ms_run_study,
                          &(ms_run_input){table, NULL, .candidates = candidates}, result);
}
