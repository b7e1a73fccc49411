/* Says which parameters differ between groups in a member of `vary`. */
#pragma once

#include "report/json.h"
#include "select/ranking.h"

/* Appends the test against `shared`, such as "F(1, 20) = 45, p = 1.7e-06". It must exist. */
void ms_describe_nested_test(const ms_nested_test *test, ms_text *out);

/* Appends a sentence for the verdict, if the selected model is such a member. */
void ms_describe_group_differences(const ms_ranking *ranking, ms_text *out);

void ms_json_group_differences(ms_json *json, const ms_group_differences *differences);
