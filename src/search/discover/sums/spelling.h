/* Writes a model P g(Q) as a short tree, with common monomials taken out of both sums. */
#pragma once

#include "search/discover/sums/model.h"

/* Returns about how many nodes the tree has, without building it. */
size_t ms_sum_model_nodes(const ms_power_table *table, const ms_sum_model *model);

/* Coefficients of one sum that agree in size within the relative `tolerance` become one. */
ms_draft ms_sum_model_spell(const ms_power_table *table, const ms_sum_model *model,
                            double tolerance);
