/* Tuning curves and coefficient paths of penalised methods. */
#include "report/html/plots.h"
#include "report/result_access.h"

#include <math.h>
#include <stdio.h>

enum { MAX_METHODS = 4, MAX_PATHS = 50, MAX_PATH_POINTS = 500, LONGEST_TITLE_NAME = 60 };

typedef struct plotter {
    ms_plot_list *plots;
    ms_arena *arena;
    const ms_tuning *tuning;
    const char *name;
    size_t count; /* of the points drawn: of a long path, one in every `stride` */
    size_t stride;
    double *lambdas;
    ms_chart_axis axis;
} plotter;

static ms_status start_chart(const plotter *self, const char *name, const char *title,
                             ms_chart *chart)
{
    int shown = (int)ms_display_fit(self->name, LONGEST_TITLE_NAME);
    *chart = (ms_chart){name, .x = self->axis};
    MS_NEED(self->plots->task,
            chart->title = ms_arena_printf(self->plots->arena, "%s of %.*s%s", title, shown,
                                           self->name, self->name[shown] ? "…" : ""));
    return MODSEL_OK;
}

static ms_status plot_scores(const plotter *self, const ms_ranking *ranking)
{
    const ms_tuning *tuning = self->tuning;
    double *scores, *low, *high;
    MS_ALLOC(self->plots->task, self->arena, scores, self->count);
    MS_ALLOC(self->plots->task, self->arena, low, self->count);
    MS_ALLOC(self->plots->task, self->arena, high, self->count);
    bool has_errors = false;
    for (size_t i = 0; i < self->count; i++) {
        const ms_path_point *point = &tuning->points[i * self->stride];
        scores[i] = point->score;
        low[i] = point->score - point->score_se;
        high[i] = point->score + point->score_se;
        has_errors |= point->score_se > 0;
    }
    const ms_criterion *by = ms_criterion_find(tuning->criterion);
    char label[64];
    snprintf(label, sizeof label, "%s %s", tuning->criterion,
             by && by->follows_metric && ranking->metric ? ranking->metric->name : "score");
    ms_chart chart;
    MS_TRY(start_chart(self, "tuning", "Tuning", &chart));
    chart.y =
        (ms_chart_axis){label, .log = ms_spans_decades(self->count, scores, MS_LOG_SCORE_DECADES)};
    if (has_errors)
        ms_chart_add(&chart,
                     (ms_layer){MS_MARK_BAND, MS_BLUE, "one standard error", .count = self->count,
                                .x = self->lambdas, .low = low, .high = high});
    ms_chart_add(&chart, (ms_layer){MS_MARK_LINE, MS_BLUE, .count = self->count, .x = self->lambdas,
                                    .y = scores});
    ms_chart_add(&chart,
                 (ms_layer){MS_MARK_VERTICAL, MS_FOREGROUND, "chosen", 1, .at = tuning->lambda});
    bool chose_best = tuning->lambda == tuning->lambda_min;
    double other = chose_best ? tuning->lambda_1se : tuning->lambda_min;
    if (isfinite(other) && other != tuning->lambda)
        ms_chart_add(&chart, (ms_layer){MS_MARK_VERTICAL, MS_FOREGROUND,
                                        chose_best ? "within one error" : "best", 2, .at = other});
    return ms_plots_add(self->plots, &chart, "The score at each penalty; lambda = %s was chosen.",
                        ms_rounded(tuning->lambda, 4).text);
}

/* Finds each column's largest absolute coefficient along the path, or NaN for the intercept and for
 * a column that stays at 0. Returns the number of other columns. */
static size_t find_max_magnitudes(const ms_tuning *tuning, double *maxima)
{
    size_t count = 0;
    for (size_t i = 0; i < tuning->point_count; i++) {
        const ms_path_point *point = &tuning->points[i];
        for (size_t j = 0; j < point->coefficient_count; j++)
            maxima[point->columns[j]] =
                fmax(maxima[point->columns[j]], fabs(point->coefficients[j]));
    }
    for (size_t j = 0; j < tuning->column_count; j++) {
        if (maxima[j] == 0 || ms_is_intercept_name(tuning->column_names[j]))
            maxima[j] = NAN;
        count += !isnan(maxima[j]);
    }
    return count;
}

static ms_status plot_paths(const plotter *self)
{
    const ms_tuning *tuning = self->tuning;
    ms_task *task = self->plots->task;
    double *maxima, **paths;
    size_t best[MAX_PATHS];
    MS_ALLOC(task, self->arena, maxima, tuning->column_count);
    MS_ALLOC(task, self->arena, paths, tuning->column_count);
    size_t nonzero = find_max_magnitudes(tuning, maxima);
    size_t count = ms_pick_largest(tuning->column_count, maxima, MAX_PATHS, best);
    for (size_t k = 0; k < count; k++)
        MS_ALLOC(task, self->arena, paths[best[k]], self->count);
    for (size_t i = 0; i < self->count; i++) {
        const ms_path_point *point = &tuning->points[i * self->stride];
        for (size_t j = 0; j < point->coefficient_count; j++)
            if (paths[point->columns[j]])
                paths[point->columns[j]][i] = point->coefficients[j];
    }
    ms_chart chart;
    MS_TRY(start_chart(self, "paths", "Coefficient paths", &chart));
    chart.y.label = "coefficient";
    /* The unlabelled grey paths are drawn first, so that they lie behind. */
    for (size_t step = 0; step < count; step++) {
        size_t k = (step + MS_SERIES_COLOURS) % count;
        k = count <= MS_SERIES_COLOURS ? step : k;
        bool named = k < MS_SERIES_COLOURS;
        ms_chart_add(&chart,
                     (ms_layer){MS_MARK_LINE, named ? MS_BLUE + k : MS_GREY,
                                named ? tuning->column_names[best[k]] : NULL, .count = self->count,
                                .x = self->lambdas, .y = paths[best[k]]});
    }
    ms_chart_add(&chart,
                 (ms_layer){MS_MARK_VERTICAL, MS_FOREGROUND, .dashes = 1, .at = tuning->lambda});
    if (count < nonzero)
        return ms_plots_add(self->plots, &chart,
                            "The %zu largest of %zu; the dashed line is the chosen penalty.", count,
                            nonzero);
    return ms_plots_add(self->plots, &chart,
                        "In the columns' own units; the dashed line is the chosen penalty.");
}

ms_status ms_plot_tuning(ms_plot_list *plots, const ms_ranking *ranking, const ms_shown *shown)
{
    for (size_t i = 0, methods = 0; i < shown->count && methods < MAX_METHODS; i++) {
        MS_SCRATCH(scratch);
        const ms_tuning *tuning = shown->items[i].model->fit.tuning;
        if (!tuning || tuning->point_count < 2)
            continue;
        methods++;
        plotter self = {plots, &scratch, tuning, shown->items[i].row->name,
                        .stride = tuning->point_count / MAX_PATH_POINTS + 1};
        self.count = (tuning->point_count - 1) / self.stride + 1;
        MS_ALLOC(plots->task, &scratch, self.lambdas, self.count);
        for (size_t j = 0; j < self.count; j++)
            self.lambdas[j] = tuning->points[j * self.stride].lambda;
        self.axis =
            (ms_chart_axis){"lambda", .log = ms_spans_decades(self.count, self.lambdas, 0.5)};
        if (tuning->criterion)
            MS_TRY(plot_scores(&self, ranking));
        MS_TRY(plot_paths(&self));
    }
    return MODSEL_OK;
}
