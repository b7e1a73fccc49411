/* Plots that compare models: the Pareto front, ranks, scores and term importance. */
#include "report/html/plots.h"

#include <math.h>
#include <stdio.h>

static const double TIE_TOLERANCE = 1e-9; /* A smaller relative gap is rounding error. */

/* More rows than these would make a chart hard to read. */
enum { MODELS_PLOTTED = 12, LEADERS_IN_RANKS = 8, MAX_IN_RANKS = 16, TERMS_PLOTTED = 20 };
enum { POOR_FIT_RATIO = 10 }; /* See without_poor_fits(). */

static double complexity(const ms_ranking *ranking, const ms_ranking_row *row)
{
    return ranking->size_is_nodes ? (double)row->nodes : row->size;
}

/* Traces the Pareto front as a step function, and returns the number of vertices. */
static size_t trace_front(size_t count, const double *sizes, const double *nll, double *x,
                          double *y)
{
    size_t corners = 0;
    for (;;) {
        double last = corners > 0 ? x[corners - 1] : -INFINITY;
        size_t next = SIZE_MAX;
        for (size_t i = 0; i < count; i++)
            if (sizes[i] > last && (next == SIZE_MAX || sizes[i] < sizes[next]))
                next = i;
        if (next == SIZE_MAX)
            return corners;
        if (corners > 0) {
            x[corners] = sizes[next];
            y[corners] = y[corners - 1];
            corners++;
        }
        x[corners] = sizes[next];
        y[corners++] = nll[next];
    }
}

static ms_status plot_front(ms_plot_list *plots, const ms_ranking *ranking)
{
    MS_SCRATCH(scratch);
    double minimum = INFINITY, maximum = -INFINITY, max_on_front = -INFINITY;
    size_t count = 0, on_front = 0;
    bool whole = true;
    for (const ms_ranking_row *row = ranking->rows; row < ranking->rows + ranking->row_count;
         row++) {
        if (!isfinite(row->nll))
            continue;
        count++;
        on_front += row->pareto;
        minimum = fmin(minimum, row->nll);
        maximum = fmax(maximum, row->nll);
        max_on_front = row->pareto ? fmax(max_on_front, row->nll) : max_on_front;
        whole &= complexity(ranking, row) == floor(complexity(ranking, row));
    }
    if (count < 2 || ranking->data->mix.incomparable)
        return MODSEL_OK;
    /* A log scale keeps a few very poor fits from flattening the front. */
    bool log_scale = maximum - minimum > fmin(1000, 10 * (max_on_front - minimum + 5));
    double base = log_scale ? minimum : 0, *x, *y, *step_x, *step_y;
    MS_ALLOC(plots->task, &scratch, x, count);
    MS_ALLOC(plots->task, &scratch, y, count);
    MS_ALLOC(plots->task, &scratch, step_x, 2 * on_front);
    MS_ALLOC(plots->task, &scratch, step_y, 2 * on_front);
    /* The models on the front come first in x and y. */
    size_t next_index[2] = {on_front, 0}, chosen = SIZE_MAX;
    for (const ms_ranking_row *row = ranking->rows; row < ranking->rows + ranking->row_count;
         row++) {
        if (!isfinite(row->nll))
            continue;
        size_t index = next_index[row->pareto]++;
        x[index] = complexity(ranking, row);
        y[index] = row->nll - base + log_scale;
        chosen = row == ranking->selected ? index : chosen;
    }
    ms_chart chart = {
        "pareto", "Pareto front",
        .x = {ranking->size_is_nodes     ? "nodes in the formula"
              : ranking->data->mix.noise ? "parameters, those of the noise included"
                                         : "degrees of freedom",
              .whole = whole},
        .y = {log_scale ? "1 + nll above the best" : "negative log-likelihood", .log = log_scale}};
    ms_chart_add(&chart,
                 (ms_layer){MS_MARK_POINTS, MS_GREY, count > on_front ? "the others" : NULL,
                            .count = count - on_front, .x = x + on_front, .y = y + on_front});
    ms_chart_add(&chart, (ms_layer){MS_MARK_LINE, MS_BLUE, .x = step_x, .y = step_y,
                                    .count = trace_front(on_front, x, y, step_x, step_y)});
    ms_chart_add(&chart, (ms_layer){MS_MARK_DOTS, MS_BLUE, "on the front", .count = on_front,
                                    .x = x, .y = y});
    if (chosen != SIZE_MAX)
        ms_chart_add(&chart, (ms_layer){MS_MARK_RINGS, MS_VERMILION, "chosen", .count = 1,
                                        .x = x + chosen, .y = y + chosen});
    return ms_plots_add(plots, &chart, "The front holds the closest fit for each size.");
}

/* Returns the row's rank by a criterion, or 0 if its score is not comparable with the best. */
static size_t rank_by(const ms_ranking *ranking, size_t criterion, const ms_ranking_row *row)
{
    if (criterion == ranking->by)
        return row->rank;
    const ms_ranking_row *winner = ranking->winners[criterion];
    bool by_basis = criterion == ms_ranking_criterion_with(ranking, MS_MARGINAL_LIKELIHOOD);
    double sign = ms_ranking_higher_is_better(ranking, criterion) ? -1 : 1;
    double value = sign * row->values[criterion];
    if (!isfinite(value) || (by_basis && row->basis != winner->basis))
        return 0;
    size_t rank = 1;
    value -= TIE_TOLERANCE * fabs(value);
    for (const ms_ranking_row *other = ranking->rows; other < ranking->rows + ranking->row_count;
         other++)
        rank +=
            sign * other->values[criterion] < value && (!by_basis || other->basis == row->basis);
    return rank;
}

/* Lists the top rows, and then any other row that a criterion ranks first. */
static size_t list_top_ranked(const ms_ranking *ranking, const ms_ranking_row **rows)
{
    size_t count = 0;
    for (; count < ranking->ranked_count && count < LEADERS_IN_RANKS; count++)
        rows[count] = &ranking->rows[count];
    for (size_t c = 0; c < ranking->criterion_count && count < MAX_IN_RANKS; c++) {
        bool wanted = ranking->winners[c];
        for (size_t i = 0; i < count; i++)
            wanted &= rows[i] != ranking->winners[c];
        if (wanted)
            rows[count++] = ranking->winners[c];
    }
    return count;
}

/* Makes an axis of the rows' names. Shortened names may look alike, so they get their rank. */
static ms_status name_rows(ms_plot_list *plots, size_t count, const ms_ranking_row *const *rows,
                           ms_chart_axis *axis)
{
    const char **names;
    MS_ALLOC(plots->task, plots->arena, names, count);
    for (size_t i = 0; i < count; i++) {
        names[i] = rows[i]->name;
        if (rows[i]->rank > 0 && ms_display_width(names[i]) > MS_CHART_LONGEST_NAME)
            MS_NEED(plots->task,
                    names[i] = ms_arena_printf(plots->arena, "#%zu %s", rows[i]->rank, names[i]));
    }
    *axis = (ms_chart_axis){.name_count = count, .names = names};
    return MODSEL_OK;
}

static ms_status plot_ranks(ms_plot_list *plots, const ms_ranking *ranking)
{
    MS_SCRATCH(scratch);
    const ms_ranking_row *rows[MAX_IN_RANKS];
    const char **criteria;
    size_t count = list_top_ranked(ranking, rows), column_count = 0, cell = 0;
    double *shades;
    ms_digits *texts;
    MS_ALLOC(plots->task, &scratch, criteria, ranking->criterion_count);
    MS_ALLOC(plots->task, &scratch, shades, count * ranking->criterion_count);
    MS_ALLOC(plots->task, &scratch, texts, count * ranking->criterion_count);
    for (size_t c = 0; c < ranking->criterion_count; c++)
        if (ranking->winners[c])
            criteria[column_count++] = ranking->criteria[c]->name;
    if (count < 2 || column_count < 2)
        return MODSEL_OK;
    for (size_t i = 0; i < count; i++) {
        MS_TRY(ms_task_poll(plots->task));
        for (size_t c = 0; c < column_count; c++, cell++) {
            size_t rank = rank_by(ranking, ms_ranking_criterion(ranking, criteria[c]), rows[i]);
            shades[cell] = rank > 0 ? pow((double)rank, -1.2) : 0;
            snprintf(texts[cell].text, sizeof texts->text,
                     rank == 0     ? "–"
                     : rank < 1000 ? "%zu"
                                   : "%zuk",
                     rank < 1000 ? rank : rank / 1000);
        }
    }
    ms_chart chart = {"ranks", "Ranks across criteria",
                      .x = {"criterion", .name_count = column_count, .names = criteria}};
    MS_TRY(name_rows(plots, count, rows, &chart.y));
    ms_chart_add(&chart,
                 (ms_layer){MS_MARK_CELLS, MS_BLUE, .count = cell, .high = shades, .texts = texts});
    return ms_plots_add(plots, &chart, "Where the criteria agree, each row has one number.");
}

/* The top rows that have a score by one criterion. */
typedef struct score_list {
    size_t count;
    const ms_ranking_row *rows[MODELS_PLOTTED];
    const ms_score *scores[MODELS_PLOTTED];
    double values[MODELS_PLOTTED];
} score_list;

static score_list list_scored(const ms_shown *shown, size_t criterion)
{
    score_list list = {0};
    for (size_t i = 0; i < shown->count && list.count < MODELS_PLOTTED; i++) {
        ms_shown_row item = shown->items[i];
        if (!item.model->scores || !isfinite(item.row->values[criterion]))
            continue;
        list.rows[list.count] = item.row;
        list.values[list.count] = item.row->values[criterion];
        list.scores[list.count++] = &item.model->scores[criterion];
    }
    return list;
}

/* Omits models whose excess code length for the data is over POOR_FIT_RATIO times the longest code
 * for a model, which would then be invisible. At least two models are kept. */
static score_list without_poor_fits(score_list list)
{
    double minimum = INFINITY, max_model_cost = 1;
    for (size_t i = 0; i < list.count; i++) {
        minimum = fmin(minimum, list.scores[i]->parts[0]);
        max_model_cost = fmax(max_model_cost, list.values[i] - list.scores[i]->parts[0]);
    }
    score_list kept = {0};
    for (size_t i = 0; i < list.count; i++) {
        if (list.scores[i]->parts[0] - minimum > POOR_FIT_RATIO * max_model_cost)
            continue;
        kept.rows[kept.count] = list.rows[i];
        kept.values[kept.count] = list.values[i];
        kept.scores[kept.count++] = list.scores[i];
    }
    return kept.count >= 2 ? kept : list;
}

static ms_status plot_lengths(ms_plot_list *plots, const ms_ranking *ranking, score_list list)
{
    static const char *const PARTS[MS_SCORE_PARTS] = {"data", "structure", "parameters"};
    static const ms_colour COLOURS[MS_SCORE_PARTS] = {MS_BLUE, MS_ORANGE, MS_GREEN};
    double edges[MS_SCORE_PARTS + 1][MODELS_PLOTTED] = {{0}}, minimum = INFINITY;
    char label[64];
    if (list.count < 2)
        return MODSEL_OK;
    snprintf(label, sizeof label, "description length (%s)", ms_unit_name(ranking->options->unit));
    ms_chart chart = {"description-length", "Description length", .x.label = label};
    MS_TRY(name_rows(plots, list.count, list.rows, &chart.y));
    for (size_t i = 0; i < list.count; i++)
        minimum = fmin(minimum, list.scores[i]->parts[0]);
    for (size_t part = 0; part < MS_SCORE_PARTS; part++) {
        for (size_t i = 0; i < list.count; i++)
            edges[part + 1][i] =
                edges[part][i] + list.scores[i]->parts[part] - (part ? 0 : minimum);
        ms_chart_add(&chart,
                     (ms_layer){MS_MARK_BARS, COLOURS[part], PARTS[part], .count = list.count,
                                .low = edges[part], .high = edges[part + 1]});
    }
    return ms_plots_add(plots, &chart, "Shorter is better; the data's part starts at %s.",
                        ms_rounded(minimum, 4).text);
}

static ms_status plot_held_out(ms_plot_list *plots, const ms_ranking *ranking, size_t criterion,
                               score_list list)
{
    const ms_criterion *by = ranking->criteria[criterion];
    bool higher = ms_ranking_higher_is_better(ranking, criterion);
    double low[MODELS_PLOTTED], high[MODELS_PLOTTED], best = NAN;
    char label[64];
    if (list.count < 2)
        return MODSEL_OK;
    for (size_t i = 0; i < list.count; i++) {
        low[i] = list.values[i] - list.scores[i]->se;
        high[i] = list.values[i] + list.scores[i]->se;
        best = higher ? fmax(best, list.values[i]) : fmin(best, list.values[i]);
    }
    bool by_metric = by->follows_metric && ranking->metric;
    snprintf(label, sizeof label, "%s %s", by->name, by_metric ? ranking->metric->name : "score");
    ms_chart chart = {
        by->name, "Held-out scores",
        .x = {label, .log = ms_spans_decades(list.count, list.values, MS_LOG_SCORE_DECADES)}};
    MS_TRY(name_rows(plots, list.count, list.rows, &chart.y));
    ms_chart_add(&chart, (ms_layer){MS_MARK_VERTICAL, MS_FOREGROUND, .dashes = 1, .at = best});
    ms_chart_add(&chart, (ms_layer){MS_MARK_DOTS, MS_BLUE, .count = list.count, .x = list.values,
                                    .low = low, .high = high});
    return ms_plots_add(plots, &chart, "%s is better; bars reach one standard error each way.",
                        higher ? "Higher" : "Lower");
}

static ms_status plot_importance(ms_plot_list *plots, const ms_ranking *ranking)
{
    ms_importance terms[TERMS_PLOTTED];
    double weights[TERMS_PLOTTED], zeros[TERMS_PLOTTED] = {0};
    const char *names[TERMS_PLOTTED];
    size_t count;
    MS_TRY(ms_leading_terms(plots->task, ranking, TERMS_PLOTTED, terms, &count));
    for (size_t i = 0; i < count; i++) {
        names[i] = terms[i].name;
        weights[i] = terms[i].weight;
    }
    ms_chart chart = {"importance", "Term importance",
                      .x.label = ranking->half_samples ? "share of half-samples" : "summed weight",
                      .y = {.name_count = count, .names = names}};
    ms_chart_add(&chart,
                 (ms_layer){MS_MARK_BARS, MS_BLUE, .count = count, .low = zeros, .high = weights});
    ms_chart_add(&chart, (ms_layer){MS_MARK_VERTICAL, MS_GREY, .dashes = 1, .at = 1});
    const char *which = count < ranking->importance_count ? ", for the leading terms" : "";
    if (ranking->half_samples)
        return ms_plots_add(plots, &chart, "The share of %zu half-samples that chose each term%s.",
                            ranking->half_samples, which);
    return ms_plots_add(plots, &chart, "The %s of the models that hold each term%s.",
                        ms_importance_weight(ranking), which);
}

ms_status ms_plot_comparisons(ms_plot_list *plots, const ms_ranking *ranking, const ms_shown *shown)
{
    size_t mdl = ms_ranking_criterion_with(ranking, MS_CODE_LENGTH);
    MS_TRY(plot_front(plots, ranking));
    MS_TRY(plot_ranks(plots, ranking));
    if (mdl != SIZE_MAX)
        MS_TRY(plot_lengths(plots, ranking, without_poor_fits(list_scored(shown, mdl))));
    for (size_t c = 0; c < ranking->criterion_count; c++)
        if (ranking->criteria[c]->scale == MS_SCALE_LOSS || ranking->criteria[c]->follows_metric)
            MS_TRY(plot_held_out(plots, ranking, c, list_scored(shown, c)));
    return plot_importance(plots, ranking);
}
