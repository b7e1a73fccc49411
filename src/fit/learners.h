/* Builds the learners of terms models, formulas, given predictions and user callbacks. */
#pragma once

#include "learner/learner.h"

ms_status ms_terms_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                         ms_arena *arena, const ms_learner **learner);

/* `terms` must outlive the learner. */
ms_status ms_terms_learner_new(ms_task *task, const ms_terms *terms, ms_arena *arena,
                               const ms_learner **learner);

/* For terms that include s(). If none does, every numeric term is made smooth. */
ms_status ms_additive_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                            ms_arena *arena, const ms_learner **learner);

ms_status ms_formula_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                           ms_arena *arena, const ms_learner **learner);

/* `formula` must outlive the learner. */
ms_status ms_formula_learner_new(ms_task *task, const ms_formula *formula, ms_arena *arena,
                                 const ms_learner **learner);

/* The operations of a formula learner where some parameter is grouped, and one that both share. */
extern const ms_learner_ops ms_grouped_formula_ops;
ms_status ms_formula_redeclare(const ms_learner *learner, ms_task *task,
                               const ms_declaration *declarations, ms_arena *arena,
                               const ms_learner **redeclared);

ms_status ms_given_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                         ms_arena *arena, const ms_learner **learner);

ms_status ms_callback_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                            ms_arena *arena, const ms_learner **learner);
