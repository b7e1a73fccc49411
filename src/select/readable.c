#include "select/readable.h"

#include "select/equivalence.h"

#include <math.h>
#include <string.h>

/* A gap is small below this share of the squared error, which is half as much of its root. */
static const double SMALL_GAP = 0.01;
/* With n rows the share grows by this over n, which is what AIC charges for one parameter. */
static const double PARAMETER_PRICE = 2;
/* An equation with more coefficients no longer fits on a line or two. */
enum { MAX_FEW_TERMS = 12 };
/* A reader knows a named curve already, but has to work out a formula that a search found. That
 * counts as more than one parameter, and fewer than two. */
static const double UNFAMILIAR_FORMULA = 1.5;
/* Of two such formulas with equally many parameters, the shorter is the easier. */
static const double NODE_EFFORT = 0.01;

typedef enum form { FORM_EQUATION, FORM_ADDITIVE, FORM_OPAQUE } form;

typedef struct reading_effort {
    form form;
    double size; /* 0 unless it is an equation */
    /* The line-up lists the plainest equations first. This is 0 for any other model. */
    size_t place;
} reading_effort;

static reading_effort effort_of(const ms_candidate_set *candidates, const ms_ranking_row *row)
{
    const ms_candidate *candidate = candidates->kept[row->candidate];
    const ms_learner *learner = candidate->learner;
    if (candidate->statement.kind->is_unreadable || isnan(row->df))
        return (reading_effort){.form = FORM_OPAQUE};
    if ((learner && learner->for_prediction) || row->df > MAX_FEW_TERMS)
        return (reading_effort){.form = FORM_ADDITIVE};
    const bool is_unfamiliar = candidate->search && candidate->search->operators;
    const double extra = is_unfamiliar ? UNFAMILIAR_FORMULA + NODE_EFFORT * (double)row->nodes : 0;
    return (reading_effort){FORM_EQUATION, row->df + extra,
                            candidate->search ? 0 : row->candidate + 1};
}

static bool is_easier(reading_effort a, reading_effort b)
{
    if (a.form != b.form)
        return a.form < b.form;
    return a.size != b.size ? a.size < b.size : a.place > 0 && a.place < b.place;
}

/* The first row of a set of duplicate fits is the one that the others name. */
static void make_original(ms_ranking *ranking, ms_ranking_row *chosen)
{
    const char *former = chosen->same_as;
    for (size_t i = 0; former && i < ranking->row_count; i++) {
        ms_ranking_row *row = &ranking->rows[i];
        if (row->name == former || row->same_as == former)
            row->same_as = chosen->name;
    }
    chosen->same_as = NULL;
}

static ms_status move_to_front(ms_task *task, ms_ranking *ranking, size_t index, ms_arena *arena)
{
    ms_ranking_row *rows = ranking->rows;
    make_original(ranking, &rows[index]);
    const ms_ranking_row chosen = rows[index];
    memmove(rows + 1, rows, index * sizeof *rows);
    rows[0] = chosen;
    for (size_t i = 0; i <= index; i++)
        rows[i].rank = i + 1;
    const ms_ranking_row **winners;
    MS_ALLOC(task, arena, winners, ranking->criterion_count);
    for (size_t c = 0; c < ranking->criterion_count; c++) {
        const ms_ranking_row *winner = ranking->winners[c];
        if (winner)
            winners[c] = winner == rows + index ? rows : winner + (winner < rows + index);
    }
    ranking->winners = winners;
    ranking->selected = rows;
    ranking->is_readable_first = true;
    return MODSEL_OK;
}

ms_status ms_ranking_prefer_readable(ms_task *task, const ms_candidate_set *candidates,
                                     ms_arena *arena, ms_ranking *ranking)
{
    if (task->options->rule != MS_RULE_UNSET ||
        ranking->criteria[ranking->by]->scale != MS_SCALE_LOSS)
        return MODSEL_OK;
    const ms_ranking_row *rows = ranking->rows;
    const double share = SMALL_GAP + PARAMETER_PRICE / (double)ranking->request.rows.count;
    size_t chosen = 0;
    for (size_t i = 1; i < ranking->ranked_count; i++) {
        if (!is_easier(effort_of(candidates, &rows[i]), effort_of(candidates, &rows[chosen])))
            continue;
        ms_loss_gap gap;
        MS_TRY(ms_loss_gap_of(task, ranking, &rows[i], rows, &gap));
        if (gap.value <= gap.se && gap.value <= share * gap.scale)
            chosen = i;
    }
    /* A model that is easier and also scores better may have missed by its smaller error alone. */
    const size_t admitted = chosen;
    for (size_t i = 1; i < admitted; i++)
        if (is_easier(effort_of(candidates, &rows[i]), effort_of(candidates, &rows[chosen])))
            chosen = i;
    return chosen > 0 ? move_to_front(task, ranking, chosen, arena) : MODSEL_OK;
}
