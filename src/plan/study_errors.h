/* The error structure of a study's truth. */
#pragma once

#include "plan/run.h"
#include "select/study/generator.h"

/* Refuses a design in which the run's error structures make no sense. */
ms_status ms_study_check_errors(ms_task *task, const ms_run *run, ms_study_design design);

/* Gives the generator's `errors` their true values, and sets its dispersion. `sigma_text` is that
 * of
 * --sigma, or NULL. */
ms_status ms_study_true_errors(ms_task *task, const ms_statement *truth, const char *sigma_text,
                               ms_arena *arena, ms_generator *generator);
