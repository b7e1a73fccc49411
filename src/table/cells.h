/* Classifying the text of one cell, and parsing it as a number in the formats that people write. */
#pragma once

#include "table/records.h"

/* Whether it is one of `words`, a list such as "a|b|c", in any ASCII letter case. */
bool ms_cell_among(ms_cell cell, const char *words);

/* Whether the cell is empty, NA or NaN. */
bool ms_cell_is_missing(ms_cell cell);

/* Whether it is a missing-value code that could also be a level, so counts only among numbers. */
bool ms_cell_may_be_missing(ms_cell cell);

/* Whether it is a mark for a missing number, such as "." or "-", that among text is a level. */
bool ms_cell_is_missing_mark(ms_cell cell);

/* A cell's value under each decimal mark; NaN where it is not a number. */
typedef struct ms_cell_value {
    double point;
    double comma;
    bool percent; /* already applied: 12% is 0.12 */
} ms_cell_value;

/* Accepts thousands separators, typeset minus signs and spaces, currencies and percentages. */
ms_cell_value ms_cell_parse(ms_cell cell);

/* Returns the only decimal mark under which the cell is a number, or else 0. */
char ms_cell_implied_mark(ms_cell_value parsed);

/* Whether it is one number under the point and another under the comma, as 1,234 is. */
bool ms_cell_is_ambiguous(ms_cell_value parsed);

bool ms_cell_is_number(ms_cell cell);

/* Whether it is a number with a qualifier or a unit, such as "<0.5" or "12 kg". */
bool ms_cell_is_quantity(ms_cell cell);

/* Whether it is a malformed number: a quantity, "about 3", "Inf" or "#DIV/0!". */
bool ms_cell_is_malformed(ms_cell cell);

/* Whether it is a unit of measurement, such as "mg/L" or "(s)". */
bool ms_cell_is_unit(ms_cell cell);
