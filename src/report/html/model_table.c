#include "report/html/model_table.h"

#include "expr/print.h"
#include "language/outline.h"
#include "report/html/markup.h"

#include <stdio.h>
#include <string.h>

/* A larger formula is shown as plain text, since MathML does not wrap. */
enum { MAX_TYPESET_PARAMETERS = 64, LONGEST_TYPESET = 300, LONGEST_NAME = 200 };

const ms_ranking_symbols ms_html_symbols = {"Δ", "±", {{"", "P"}, {"●", "● P"}}, false};

typedef struct table_rows {
    const ms_ranking *ranking;
    const ms_shown *shown;
} table_rows;

static void typeset(const ms_data *data, const ms_formula *formula, ms_text *out)
{
    const char *names[MAX_TYPESET_PARAMETERS];
    for (size_t i = 0; i < formula->parameter_count; i++)
        names[i] = formula->parameters[i].name;
    ms_print_style style = {
        .notation = MS_NOTATION_MATHML, .table = data->table, .parameter_names = names};
    ms_text_add(out, "<math>");
    if (formula->transform.expr.count > 0)
        ms_expr_print(formula->transform.expr, &style, out);
    else
        ms_name_print(ms_response_name(data), MS_NOTATION_MATHML, out);
    ms_text_add(out, "<mo>=</mo>");
    ms_expr_print(formula->right, &style, out);
    ms_text_add(out, "</math>");
}

static void write_clause(const char *text, ms_text *out)
{
    ms_span clause;
    char settings[LONGEST_TYPESET + 1];
    if (!ms_find_with(text, &clause))
        return;
    snprintf(settings, sizeof settings, "%.*s", (int)(clause.last - clause.first),
             text + clause.first);
    ms_text_add(out, "<small>with");
    ms_markup_fitted(out, settings, LONGEST_TYPESET);
    ms_text_add(out, "</small>");
}

static void write_model(const ms_ranking *ranking, ms_shown_row shown, ms_text *out)
{
    const ms_model_result *model = shown.model;
    const ms_formula *formula = model->learner ? model->learner->formula : NULL;
    const char *text = model->text ? model->text : shown.row->name;
    ms_text_add(out, "<div class=\"model\" title=\"");
    ms_markup_fitted(out, text, LONGEST_TYPESET);
    ms_text_add(out, "\">");
    ms_add_search_label(shown.row, out);
    if (ms_has_label(shown)) {
        ms_text_add(out, "<b>");
        ms_markup_fitted(out, shown.row->name, LONGEST_NAME);
        ms_text_add(out, "</b> ");
    }
    if (formula && formula->parameter_count <= MAX_TYPESET_PARAMETERS &&
        strlen(text) <= LONGEST_TYPESET) {
        typeset(ranking->data, formula, out);
        write_clause(text, out);
    } else {
        ms_text_add(out, "<code>");
        ms_markup_fitted(out, text, LONGEST_TYPESET);
        ms_text_add(out, "</code>");
    }
    if (shown.row->same_as) {
        ms_text_printf(out, "<small>%s ", ms_same_as_words(ranking, shown.row));
        ms_markup_fitted(out, shown.row->same_as, LONGEST_NAME);
        ms_text_add(out, "</small>");
    }
    if (!ms_fit_usable(&model->fit))
        ms_text_printf(out, "<small>%s</small>", ms_fit_status_name(model->fit.status));
    ms_text_add(out, "</div>");
}

static void write_model_cell(const void *state, size_t row, ms_text *out)
{
    const table_rows *self = state;
    write_model(self->ranking, self->shown->items[row], out);
}

static void write_legend(const table_rows *self, ms_ranking_legend legend, ms_text *out)
{
    const ms_ranking *ranking = self->ranking;
    ms_text_printf(out, "<p class=\"aside\">Δ is the gap to the best%s. ",
                   legend.has_errors ? ", and ± a standard error" : "");
    if (ranking->has_set)
        ms_text_printf(out, "● is in the %g%% confidence set. ", 100 * ranking->options->level);
    if (legend.has_front)
        ms_text_add(out, "P is on the Pareto front. ");
    ms_explain_search_label(ranking, self->shown, out);
    ms_text_add(out, "Click a heading to sort.");
    if (self->shown->count < ranking->row_count)
        ms_text_printf(out, " These are %zu of %zu models, of which %zu could be ranked.",
                       self->shown->count, ranking->row_count, ranking->ranked_count);
    ms_text_add(out, "</p>\n");
}

ms_status ms_write_model_table(ms_task *task, const ms_ranking *ranking, const ms_shown *shown,
                               ms_text *out)
{
    if (ranking->row_count == 1) {
        ms_text_add(out, "<section class=\"alone\">");
        write_model(ranking, shown->items[0], out);
        ms_text_add(out, "</section>\n");
        return MODSEL_OK;
    }
    table_rows self = {ranking, shown};
    ms_table_hooks hooks = {MS_RANKING_NAME_COLUMN, write_model_cell, &self, SIZE_MAX};
    ms_page page = {.out = out, .style = MS_STYLE_HTML};
    MS_GRID(grid, &page);
    grid.hooks = &hooks;
    ms_ranking_legend legend;
    for (size_t i = 0; i < shown->count; i++)
        hooks.marked_row = shown->items[i].row == ranking->selected ? i : hooks.marked_row;
    ms_text_add(out, "<section id=\"ranking\">\n");
    MS_TRY(ms_write_ranking_table(task, ranking, shown, &ms_html_symbols, &grid, &legend));
    write_legend(&self, legend, out);
    ms_text_add(out, "</section>\n");
    return MODSEL_OK;
}
