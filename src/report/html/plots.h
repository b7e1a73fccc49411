/* The plots of a report. Each function adds those of its kind that apply, which may be none. */
#pragma once

#include "report/html/chart.h"
#include "report/sections.h"
#include "select/study/study.h"

/* Whether the report may ask a model for predictions. It never runs another program for them. */
bool ms_can_plot(const ms_model_result *model);

/* Plots the data with the top models' curves, if the selected model has one numeric predictor. */
ms_status ms_plot_curves(ms_plot_list *plots, const ms_ranking *ranking, const ms_shown *shown);

/* Observed against predicted (if `with_observed`), residuals, and their Q-Q plot. */
ms_status ms_plot_residuals(ms_plot_list *plots, const ms_ranking *ranking, ms_shown_row chosen,
                            bool with_observed);

/* The Pareto front, ranks, description lengths, held-out scores and importance. */
ms_status ms_plot_comparisons(ms_plot_list *plots, const ms_ranking *ranking,
                              const ms_shown *shown);

/* Tuning curves and coefficient paths. */
ms_status ms_plot_tuning(ms_plot_list *plots, const ms_ranking *ranking, const ms_shown *shown);

ms_status ms_plot_study(ms_plot_list *plots, const ms_study *study);
