/* Summarises a ranking in sentences. The text is plain, for each format to escape. */
#pragma once

#include "report/result.h"

/* Appends the family, the row counts and the criterion; with `ranks`, also which way is better. */
void ms_describe_run(const ms_result *result, bool ranks, ms_text *out);

/* Appends what the checks found and, if `ranks`, the best model, its margin, the confidence set and
 * whether the criteria agree. */
void ms_verdict(const ms_result *result, bool ranks, ms_text *out);
