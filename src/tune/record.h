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

/* The rest is for a categorical response. A coefficient's index counts the basis's columns for each
 * class in turn, and its name is LEVEL:column, or NULL if memory runs out. */
const char *ms_record_class_name(const ms_tuning_set *set, size_t index, ms_arena *arena);

/* Lists the intercepts and the non-zero coefficients, against the first class. */
ms_status ms_record_class_coefficients(ms_task *task, const ms_regression *regression,
                                       const ms_path_fit *solution, ms_arena *arena,
                                       ms_path_point *point);

/* Gives the predictor its kind, its classes, and the listed coefficients with their basis. */
ms_status ms_record_class_predictor(ms_task *task, const ms_tuning_set *set,
                                    const ms_path_fit *solution, const ms_path_point *listed,
                                    ms_arena *arena, ms_predictor *predictor);
