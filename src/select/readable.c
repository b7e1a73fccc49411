#include "select/readable.h"

#include "numeric/distributions.h"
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
/* Under separation a classifier's loss tends to 0, and what is left of it shows only where the
 * iterations stopped. A gap below this changes a row's probability by about a thousandth. */
static const double NEGLIGIBLE_CLASS_LOSS = 1e-3;
/* The level of the test for lack of fit, which is shared among the splines (Bonferroni). */
static const double LACK_OF_FIT_LEVEL = 0.01;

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

static bool is_spline(const ms_ranking_row *row)
{
    return strncmp(row->name, "spline_", strlen("spline_")) == 0 ||
           strncmp(row->name, "log_spline_", strlen("log_spline_")) == 0;
}

/* BIC assumes that some candidate is true, and so charges a spline too much where no curve is. The
 * splines span the smooth curves nearly enough for a likelihood-ratio test of lack of fit. */
static ms_status prefer_spline_to_misfit(ms_task *task, ms_ranking *ranking, ms_arena *arena)
{
    ms_ranking_row *rows = ranking->rows;
    const double n = (double)ranking->request.rows.count;
    size_t splines = 0, chosen = 0;
    for (size_t i = 0; i < ranking->ranked_count; i++)
        splines += is_spline(&rows[i]);
    if (splines == 0 || is_spline(rows) || rows->exact)
        return MODSEL_OK;
    /* The gain in AIC, over n, estimates the share by which the prediction error falls. */
    double best_gain = SMALL_GAP * n + PARAMETER_PRICE;
    for (size_t i = 1; i < ranking->ranked_count; i++) {
        const double extra = rows[i].df - rows->df, ratio = 2 * (rows->nll - rows[i].nll);
        const double gain = ratio - PARAMETER_PRICE * extra;
        if (!is_spline(&rows[i]) || !(extra > 0 && gain > best_gain) ||
            rows[i].likelihood->family != rows->likelihood->family)
            continue;
        /* Bartlett's correction makes this agree with the F test in small samples. */
        const double statistic = ratio * (n - rows[i].df + extra / 2 - 1) / n;
        if (ms_gamma_survival(statistic / 2, extra / 2) < LACK_OF_FIT_LEVEL / (double)splines) {
            chosen = i;
            best_gain = gain;
        }
    }
    if (chosen == 0)
        return MODSEL_OK;
    rows[chosen].in_set = true;
    return move_to_front(task, ranking, chosen, arena);
}

static bool is_negligible(const ms_ranking *ranking, double gap)
{
    const ms_family *family = ranking->data->likelihood.family;
    return (family->is_binary || family->is_categorical) && !ranking->options->metric &&
           gap <= NEGLIGIBLE_CLASS_LOSS &&
           ranking->rows->values[ranking->by] <= NEGLIGIBLE_CLASS_LOSS;
}

ms_status ms_ranking_prefer_readable(ms_task *task, const ms_candidate_set *candidates,
                                     ms_arena *arena, ms_ranking *ranking)
{
    if (task->options->rule != MS_RULE_UNSET)
        return MODSEL_OK;
    if (!task->options->by && ranking->by == ms_ranking_criterion(ranking, "bic"))
        return prefer_spline_to_misfit(task, ranking, arena);
    if (ranking->criteria[ranking->by]->scale != MS_SCALE_LOSS)
        return MODSEL_OK;
    const ms_ranking_row *rows = ranking->rows;
    const double share = SMALL_GAP + PARAMETER_PRICE / (double)ranking->request.rows.count;
    size_t chosen = 0;
    for (size_t i = 1; i < ranking->ranked_count; i++) {
        if (!is_easier(effort_of(candidates, &rows[i]), effort_of(candidates, &rows[chosen])))
            continue;
        ms_loss_gap gap;
        MS_TRY(ms_loss_gap_of(task, ranking, &rows[i], rows, &gap));
        if ((gap.value <= gap.se && gap.value <= share * gap.scale) ||
            is_negligible(ranking, gap.value))
            chosen = i;
    }
    /* A model that is easier and also scores better may have missed by its smaller error alone. */
    const size_t admitted = chosen;
    for (size_t i = 1; i < admitted; i++)
        if (is_easier(effort_of(candidates, &rows[i]), effort_of(candidates, &rows[chosen])))
            chosen = i;
    return chosen > 0 ? move_to_front(task, ranking, chosen, arena) : MODSEL_OK;
}
