#include "fit/formula_errors.h"

#include "fit/clustered.h"
#include "likelihood/errors.h"

#include <math.h>

ms_status ms_formula_add_standard_errors(ms_task *task, const ms_target *target,
                                         const ms_precision *precision, ms_arena *arena,
                                         ms_fit *fit, ms_parameter *parameters,
                                         ms_predictor *predictor)
{
    ms_matrix root = precision->root;
    const double variance = ms_fit_residual_variance(fit, target->data);
    if (isnan(variance))
        return MODSEL_OK;
    const bool grouped = ms_data_is_clustered(target->data);
    for (size_t k = 0; !grouped && k < root.columns; k++)
        for (size_t j = 0; j < root.rows; j++)
            ms_matrix_column(root, k)[j] *= sqrt(variance);
    for (size_t j = 0; j < root.rows; j++)
        parameters[j].se = precision->undetermined[j] ? NAN : ms_matrix_row_length(root, j);
    predictor->root = root;
    predictor->variance = variance;
    predictor->dof = fit->interval_dof;
    return grouped ? ms_cluster_errors(task, target, root, arena, fit, parameters, predictor)
                   : MODSEL_OK;
}

ms_status ms_formula_record_bounds(ms_task *task, const ms_formula *formula, ms_arena *arena,
                                   ms_fit *fit, ms_parameter *parameters)
{
    for (size_t j = 0; j < formula->parameter_count; j++) {
        const ms_declaration *declared = &formula->parameters[j];
        MS_TRY(
            ms_fit_set_bounds(task, arena, fit, j, (ms_limits){declared->lower, declared->upper}));
        if (parameters[j].value <= declared->lower || parameters[j].value >= declared->upper)
            parameters[j].se = NAN;
    }
    return MODSEL_OK;
}
