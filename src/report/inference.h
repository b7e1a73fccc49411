/* Writes the kind of a model's intervals, its derived quantities and its correlations. */
#pragma once

#include "report/grid.h"
#include "report/json.h"
#include "report/shown.h"
#include "select/inference.h"

void ms_add_interval_columns(ms_grid *grid, double level);

/* Fills those two cells. A profile's end that does not exist is "none". */
void ms_write_interval(ms_grid *grid, ms_limits ends, bool is_profile, double error);

/* Says which kind of interval the table of parameters shows. */
void ms_write_interval_kind(ms_page *page, const ms_model_result *model);

/* Writes one table for `count` models, or nothing if none has a derived quantity. */
void ms_write_derived(ms_page *page, const ms_shown_row *rows, size_t count, double level);

void ms_write_correlations(ms_page *page, const ms_model_result *model);

void ms_write_inference_json(ms_json *json, const ms_model_result *model);
