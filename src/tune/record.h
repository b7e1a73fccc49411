/* Converts a penalised solution to an ms_fit. `set` must have a design of its own rows. */
#pragma once

#include "tune/choice.h"

/* Sets the likelihood, df and other scalars, which are all that most criteria read. */
void ms_record_numbers(const ms_tuning_set *set, const ms_training *training,
                       const ms_path_fit *solution, ms_fit *fit);

/* Sets the predictor and the parameters, which point into the set's basis. */
ms_status ms_record_predictor(ms_task *task, const ms_tuning_set *set, const ms_training *training,
                              const ms_path_fit *solution, ms_arena *arena, ms_fit *fit);

ms_status ms_record_tuning(ms_task *task, const ms_tuning_set *set, const ms_tuning_choice *choice,
                           ms_arena *arena, ms_fit *fit);

/* `means` are the fitted values of the transformed response. */
ms_status ms_record_warnings(ms_task *task, const ms_tuning_set *set,
                             const ms_tuning_choice *choice, const double *means, ms_arena *arena,
                             ms_fit *fit);
