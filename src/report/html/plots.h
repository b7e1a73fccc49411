/* The plots of a report. Each function adds those of its kind that apply, which may be none. */
#pragma once

#include "report/html/chart.h"
#include "report/sections.h"
#include "select/study/study.h"

/* Whether the report may ask a model for predictions. It never runs another program for them. */
bool ms_can_plot(const ms_model_result *model);

/* Gives the points, which are the responses of `rows`, bars of one standard deviation where that is
 * known. */
ms_status ms_add_error_bars(ms_task *task, const ms_data *data, const ms_predictor *predictor,
                            ms_rows rows, ms_arena *arena, ms_layer *points);

static inline const char *ms_error_bar_caption(const ms_layer *points)
{
    return points->low ? " Error bars are one known standard deviation." : "";
}

/* Plots the data with the top models' curves, if the selected model has one numeric predictor. */
ms_status ms_plot_curves(ms_plot_list *plots, const ms_ranking *ranking, const ms_shown *shown);

/* Plots each copy of a repeat, if the selected model has one numeric predictor. */
ms_status ms_plot_components(ms_plot_list *plots, const ms_ranking *ranking, ms_shown_row chosen);

/* Plots each spline term of the selected model. */
ms_status ms_plot_smooths(ms_plot_list *plots, const ms_ranking *ranking, ms_shown_row chosen);

/* Observed against predicted (if `with_observed`), residuals against the fitted values, the
 * predictors and the row number, and their Q-Q plot. */
ms_status ms_plot_residuals(ms_plot_list *plots, const ms_ranking *ranking, ms_shown_row chosen,
                            bool with_observed);

/* The likelihood profiles of the parameters that have them. */
ms_status ms_plot_profiles(ms_plot_list *plots, const ms_model_result *model);

/* The Pareto front, ranks, description lengths, held-out scores and importance. */
ms_status ms_plot_comparisons(ms_plot_list *plots, const ms_ranking *ranking,
                              const ms_shown *shown);

/* Tuning curves and coefficient paths. */
ms_status ms_plot_tuning(ms_plot_list *plots, const ms_ranking *ranking, const ms_shown *shown);

ms_status ms_plot_study(ms_plot_list *plots, const ms_study *study);
