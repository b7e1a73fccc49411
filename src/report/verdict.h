/* A ranking in plain words, as plain text for any format to escape. */
#pragma once

#include "report/result.h"

/* The family, the rows, and what ranks; with `ranks`, which way is better. */
void ms_describe_run(const ms_result *result, bool ranks, ms_text *out);

/* Who won, by how much, how sure that is, and whether the criteria agree. */
void ms_verdict(const ms_ranking *ranking, ms_text *out);
