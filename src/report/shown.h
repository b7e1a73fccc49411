/* Selects and labels the rows of a ranking that a page or the HTML report displays. */
#pragma once

#include "report/grid.h"
#include "report/result_access.h"

typedef struct ms_shown_row {
    const ms_ranking_row *row;
    const ms_model_result *model;
} ms_shown_row;

typedef struct ms_shown {
    ms_shown_row *items; /* in rank order */
    size_t count;
    ms_shown_row chosen; /* that of ms_detailed_row(); empty where there are no rows */
} ms_shown;

/* Lists the rows that --top asks for, up to `max_count`, and the selected one in any case. */
ms_status ms_shown_make(ms_task *task, const ms_result *result, size_t max_count, ms_arena *arena,
                        ms_shown *shown);

/* Lists up to `max_count` rows, and the selected one in any case. A row that repeats the fit of a
 * better one is merged into a copy of that, which takes its weight; `merged` counts such rows.
 * A model that the user gave keeps its own row while there is room. */
ms_status ms_shown_make_distinct(ms_task *task, const ms_ranking *ranking, size_t max_count,
                                 ms_arena *arena, ms_shown *shown, size_t *merged);

/* Whether a row repeats the fit of another. A search procedure differs from the model it chose. */
bool ms_duplicates(const ms_ranking *ranking, const ms_ranking_row *row, const ms_ranking_row *of);

/* Whether a model's name is a label, rather than its text or the right side of that. */
bool ms_has_label(ms_shown_row shown);

/* Returns the length of the model's text without a `where` clause that has only starting values.
 * Those add little to the estimates, and an imported formula has one for every constant. */
int ms_text_length_shown(const ms_model_result *model);

/* Appends a name, quoted if it could be confused with the sentence around it. */
void ms_add_model_name(const char *name, ms_text *out);

/* Appends a prefix such as "best of size 2: " if the row scores a search procedure. */
void ms_add_search_label(const ms_ranking_row *row, ms_text *out);

/* Appends a sentence that explains that prefix, if a shown row has it. */
void ms_explain_search_label(const ms_ranking *ranking, const ms_shown *shown, ms_text *out);

/* The words that go before the name of `row->same_as`. */
const char *ms_same_as_words(const ms_ranking *ranking, const ms_ranking_row *row);

/* How a criterion's scores are rounded. */
ms_grid_kind ms_score_kind(const ms_criterion *criterion);

/* Names the weights that importance sums. BIC's are used if the criterion defines none. */
const char *ms_importance_weight(const ms_ranking *ranking);

/* Finds the `max_count` most important terms, in descending order. */
ms_status ms_leading_terms(ms_task *task, const ms_ranking *ranking, size_t max_count,
                           ms_importance *terms, size_t *count);

/* Puts in `best` the indices of the `max_count` largest of `values`, largest first, and returns how
 * many there are. NaN is never among them. */
size_t ms_pick_largest(size_t count, const double *values, size_t max_count, size_t *best);
