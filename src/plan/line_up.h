/* What the files of the line-up share. The line-up is the candidates of a run that names none. */
#pragma once

#include "base/text.h"
#include "plan/run.h"

enum {
    MAX_CURVE_PARAMETERS = 6,
    MIN_ROWS_PER_COLUMN = 4 /* A wider model, or a factor's levels, would overfit with fewer. */
};

typedef struct line_up {
    ms_run *run;
    ms_task *task;
    ms_arena *arena;
    const bool *used;
    bool gaussian;
    bool categorical;
    size_t rows;  /* for classes, divided among the linear predictors */
    size_t count; /* of predictors */
    size_t *predictors;
    ms_text *printed;
} line_up;

/* The facts that decide which curves suit a column. A text column has `distinct` 0. */
typedef struct column_summary {
    size_t distinct; /* counted up to MAX_CURVE_PARAMETERS */
    bool positive;   /* never a date, whose zero is arbitrary */
} column_summary;

column_summary ms_line_up_summarise_column(const ms_column *column, size_t rows);

void ms_line_up_write_column(const line_up *list, size_t column, ms_text *out);
void ms_line_up_write_from_origin(const line_up *list, size_t column, ms_text *out);
void ms_line_up_write_parameter(const line_up *list, char letter, ms_text *out);

/* In a pattern, @ is the response, # the first predictor, % that predictor from its origin, & all
 * of them, and $ starts a parameter's name. */
void ms_line_up_write_pattern(const line_up *list, const char *pattern, ms_text *out);

/* These add a candidate to the run, and to the list that is printed. */
ms_status ms_line_up_add_text(line_up *list, ms_text *model);
ms_status ms_line_up_add(line_up *list, const char *pattern);
