/* Writes the line-up's candidates as model texts, which a user can paste back and edit. */
#include "plan/line_up.h"

#include "expr/print.h"
#include "table/dates.h"

#include <math.h>
#include <string.h>

void ms_line_up_write_column(const line_up *list, size_t column, ms_text *out)
{
    ms_node variable = {MS_OP_VARIABLE, (uint32_t)column, 0};
    ms_expr_print((ms_expr){&variable, 1}, &(ms_print_style){.table = list->run->table}, out);
}

/* A date is counted from its first day, since exp(b*day) would overflow and day^2 lose digits. */
void ms_line_up_write_from_origin(const line_up *list, size_t column, ms_text *out)
{
    const ms_data *data = &list->run->data;
    const ms_column *own = &data->table->columns[column];
    if (!ms_kind_is_date(own->kind)) {
        ms_line_up_write_column(list, column, out);
        return;
    }
    double first = INFINITY;
    for (size_t i = 0; i < list->run->own_rows; i++)
        first = fmin(first, floor(list->run->table->columns[column].values[i]));
    ms_text_char(out, '(');
    ms_line_up_write_column(list, column, out);
    ms_text_printf(out, " %c %.0f)", first < 0 ? '+' : '-', fabs(first));
}

/* Adds underscores until no column has the parameter's name. */
static void write_parameter(const line_up *list, char letter, ms_text *out)
{
    char name[16] = {letter};
    for (size_t length = 1;
         length < sizeof name - 1 && ms_table_find(list->run->table, name) != MS_NO_COLUMN;
         length++)
        name[length] = '_';
    ms_text_add(out, name);
    if (!list->by_level || !strchr(list->by_level, letter))
        return;
    ms_text_char(out, '[');
    ms_line_up_write_column(list, list->predictors[list->count - 1].column, out);
    ms_text_char(out, ']');
}

bool ms_line_up_takes_log(const line_up_predictor *predictor, bool all_positive)
{
    const column_summary *x = &predictor->summary;
    return x->skewed || predictor->takes_root || (all_positive && x->positive && x->distinct > 2);
}

static void write_term(const line_up *list, const line_up_predictor *predictor, bool as_log,
                       ms_text *out)
{
    const char *transform = predictor->takes_root ? "sqrt(" : "log(";
    ms_text_add(out, predictor->is_code ? "factor(" : as_log ? transform : "");
    ms_line_up_write_column(list, predictor->column, out);
    ms_text_add(out, predictor->is_code || as_log ? ")" : "");
}

static void write_predictors(const line_up *list, char symbol, ms_text *out)
{
    const ms_scope *scope = &list->run->scope;
    size_t changed = 0;
    for (const line_up_predictor *x = list->predictors; x < list->predictors + list->count; x++)
        changed += x->is_code || (symbol != '&' && ms_line_up_takes_log(x, symbol == '?'));
    /* The dot is used where it is the shorter way to write them. */
    const bool has_dot = 3 * changed < list->count;
    ms_text_add(out, has_dot ? "." : "");
    for (size_t i = 0; has_dot && i < scope->dot_count; i++) {
        if (list->used[scope->dot[i]])
            continue;
        ms_text_add(out, " - ");
        ms_line_up_write_column(list, scope->dot[i], out);
    }
    for (const line_up_predictor *x = list->predictors; x < list->predictors + list->count; x++) {
        const bool as_log = symbol != '&' && ms_line_up_takes_log(x, symbol == '?');
        if (has_dot && !as_log && !x->is_code)
            continue;
        if (has_dot) {
            ms_text_add(out, " - ");
            ms_line_up_write_column(list, x->column, out);
        }
        ms_text_add(out, has_dot || x > list->predictors ? " + " : "");
        write_term(list, x, as_log, out);
    }
}

void ms_line_up_write_pattern(const line_up *list, const char *pattern, ms_text *out)
{
    for (const char *next = pattern; *next; next++) {
        if (*next == '@')
            ms_line_up_write_column(list, list->run->scope.response, out);
        else if (*next == '#')
            ms_line_up_write_column(list, list->predictors[0].column, out);
        else if (*next == '%')
            ms_line_up_write_from_origin(list, list->predictors[0].column, out);
        else if (*next == '{')
            write_term(list, &list->predictors[list->count - 1], false, out);
        else if (strchr("&!?", *next))
            write_predictors(list, *next, out);
        else if (*next == '$')
            write_parameter(list, *++next, out);
        else
            ms_text_char(out, *next);
    }
}

ms_status ms_line_up_add_text(line_up *list, ms_text *model)
{
    MS_TRY(ms_text_finish(model, list->task));
    bool is_kept;
    MS_TRY(ms_line_up_fit_budget(list, model, &is_kept));
    if (!is_kept)
        return MODSEL_OK;
    /* Quoted for a shell, so that the line can be pasted back and edited. */
    ms_text_add(list->printed, "\n  '");
    for (const char *next = model->bytes; *next; next++)
        *next == '\'' ? ms_text_add(list->printed, "'\\''") : ms_text_char(list->printed, *next);
    ms_text_char(list->printed, '\'');
    return ms_sources_add(list->task, model->bytes, list->arena, &list->run->sources);
}

ms_status ms_line_up_add(line_up *list, const char *pattern)
{
    MS_TEXT(model);
    ms_line_up_write_pattern(list, pattern, &model);
    return ms_line_up_add_text(list, &model);
}

ms_status ms_line_up_add_in_families(line_up *list, const char *pattern)
{
    MS_TEXT(model);
    ms_line_up_write_pattern(list, pattern, &model);
    ms_text_add(&model, list->tries_poisson ? " with family=[poisson, negbin]" : "");
    return ms_line_up_add_text(list, &model);
}
