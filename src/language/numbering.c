/* Each way of reading a file's x1 is tried, to see which gives the losses that the file prints. */
#include "language/numbering.h"

#include "expr/dialects/dialect.h"
#include "expr/evaluate.h"
#include "language/statement.h"

#include <math.h>

/* A front has some 30 lines, so more are files joined, and add only time. */
enum { MOST_LINES_TRIED = 50 };

/* Root mean squared errors agree within the first share of their size, which allows a loss of three
 * digits, plus the second of the response's, since the tools compute in single precision. */
#define LOSS_TOLERANCE 2.5e-3
#define SINGLE_PRECISION 1e-6

typedef struct front {
    ms_task *task;
    const ms_scope *scope;
    size_t rows;
    const double *weights; /* or NULL */
    const ms_source *lines;
    size_t count;
} front;

static ms_status gives_loss(const front *f, ms_source line, double loss, bool *agrees)
{
    MS_SCRATCH(scratch);
    ms_statement statement;
    *agrees = false;
    ms_status status = ms_statement_parse(f->task, &line, f->scope, &scratch, &statement);
    if (status != MODSEL_OK)
        return status == MODSEL_ERROR_MEMORY ? status : MODSEL_OK;
    const ms_formula *formula = statement.formula;
    double *starts, *predicted;
    MS_ALLOC(f->task, &scratch, starts, formula->parameter_count);
    MS_ALLOC(f->task, &scratch, predicted, f->rows);
    for (size_t j = 0; j < formula->parameter_count; j++)
        starts[j] = formula->parameters[j].start;
    const ms_table *table = f->scope->table;
    MS_TRY(
        ms_expr_evaluate(f->task, formula->right, starts, table, ms_rows_all(f->rows), predicted));
    const double *y = table->columns[f->scope->response].values;
    double total = 0, errors = 0, squares = 0;
    for (size_t i = 0; i < f->rows; i++) {
        double weight = f->weights ? f->weights[i] : 1, residual = y[i] - predicted[i];
        if (isnan(weight * residual))
            continue;
        total += weight;
        errors += weight * residual * residual;
        squares += weight * y[i] * y[i];
    }
    *agrees = fabs(sqrt(errors / total) - sqrt(loss)) <=
              LOSS_TOLERANCE * sqrt(loss) + SINGLE_PRECISION * sqrt(squares / total);
    return ms_task_poll(f->task);
}

/* Whether this reading gives the loss of most of the lines that have variables. */
static ms_status gives_losses(const front *f, const ms_dialect *reading, bool *gives)
{
    size_t tried = 0, agreed = 0;
    for (size_t i = 0; i < f->count && tried < MOST_LINES_TRIED; i++) {
        ms_source line = f->lines[i];
        ms_dialect alone = ms_dialect_pysr;
        ms_dialect_survey(&alone, line.text);
        double loss = line.loss ? ms_printed_value(line.loss) : NAN;
        if (!alone.numbered.any || isnan(loss))
            continue;
        bool agrees;
        line.dialect = reading;
        MS_TRY(gives_loss(f, line, loss, &agrees));
        tried++;
        agreed += agrees;
    }
    *gives = 2 * agreed > tried;
    return MODSEL_OK;
}

/* Replaces the file's `dialect`, which is PySR's, where the losses favour another reading. */
static ms_status settle(const front *f, ms_arena *arena, const ms_dialect **dialect)
{
    const ms_dialect *pysr = *dialect;
    /* Where x1 is also a column, it is that column unless the losses show that it counts from 0. */
    bool counts = ms_dialect_counts_columns(f->task, pysr, f->scope->table);
    ms_dialect *other = ms_arena_copy(arena, pysr, 1, sizeof *pysr);
    MS_NEED(f->task, other);
    other->numbered.known_to_count = true;
    if (counts) {
        other->name = ms_dialect_julia.name;
        other->first_variable = ms_dialect_julia.first_variable;
    }
    bool as_it_is, otherwise;
    MS_TRY(gives_losses(f, pysr, &as_it_is));
    MS_TRY(gives_losses(f, other, &otherwise));
    if (otherwise && !as_it_is)
        *dialect = other;
    if (!counts || as_it_is != otherwise)
        return MODSEL_OK;
    return ms_fail(f->task, MODSEL_ERROR_DATA,
                   "the file '%s' never uses x0, and its losses do not show whether x1 is the "
                   "first column, as "
                   "in SymbolicRegression.jl, or the second, as in PySR; write --models julia:FILE "
                   "or --models pysr:FILE",
                   pysr->file_name);
}

ms_status ms_sources_settle_numbering(ms_task *task, const ms_scope *scope, size_t rows,
                                      size_t weights, ms_arena *arena, ms_sources *sources)
{
    front f = {.task = task, .scope = scope, .rows = rows};
    f.weights = weights == MS_NO_COLUMN ? NULL : scope->table->columns[weights].values;
    bool copied = false;
    for (size_t first = 0; first < sources->count; first += f.count) {
        f.lines = sources->items + first;
        const ms_dialect *dialect = f.lines->dialect;
        for (f.count = 1; first + f.count < sources->count && f.lines[f.count].dialect == dialect;)
            f.count++;
        if (!dialect || !dialect->numbered.any)
            continue;
        bool uses_x0 = dialect->numbered.lowest == 0;
        if (dialect->name == ms_dialect_julia.name && uses_x0 && dialect->file_name &&
            ms_dialect_counts_columns(task, dialect, scope->table))
            return ms_fail(
                task, MODSEL_ERROR_DATA,
                "the file '%s' uses x0, but julia counts from x1; if PySR wrote it, write --models "
                "pysr:FILE",
                dialect->file_name);
        if (dialect->name != ms_dialect_pysr.name || !dialect->from_header || uses_x0)
            continue;
        MS_TRY(settle(&f, arena, &dialect));
        if (dialect == f.lines->dialect)
            continue;
        if (!copied)
            MS_NEED(task, sources->items = ms_arena_copy(arena, sources->items, sources->count,
                                                         sizeof(ms_source)));
        copied = true;
        sources->capacity = sources->count;
        for (size_t i = 0; i < f.count; i++)
            sources->items[first + i].dialect = dialect;
    }
    return MODSEL_OK;
}
