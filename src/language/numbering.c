/* Each numbering of a file's variables is tried, to see which reproduces its printed losses. */
#include "language/numbering.h"

#include "expr/dialects/dialect.h"
#include "expr/evaluate.h"
#include "language/statement.h"

#include <math.h>

/* A Pareto front has some 30 lines. More come from concatenated files, and add only time. */
enum { MAX_LINES_TRIED = 50 };

/* Root mean squared errors must agree to LOSS_TOLERANCE, which allows for a loss printed to three
 * digits, plus SINGLE_PRECISION of the response's size, since the tools compute in floats. */
#define LOSS_TOLERANCE 2.5e-3
#define SINGLE_PRECISION 1e-6

typedef struct pareto_front {
    ms_task *task;
    const ms_scope *scope;
    size_t rows;
    const double *weights; /* or NULL */
    const ms_source *lines;
    size_t count;
} pareto_front;

static ms_status matches_loss(const pareto_front *f, ms_source line, double loss, bool *agrees)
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
        double weight = ms_weight(f->weights, i), residual = y[i] - predicted[i];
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

/* Tests whether `dialect` reproduces the loss of most of the lines that have variables. */
static ms_status matches_losses(const pareto_front *f, const ms_dialect *dialect, bool *matches)
{
    size_t tried = 0, agreed = 0;
    for (size_t i = 0; i < f->count && tried < MAX_LINES_TRIED; i++) {
        ms_source line = f->lines[i];
        ms_dialect alone = ms_dialect_pysr;
        ms_dialect_scan_variables(&alone, line.text);
        double loss = line.loss ? ms_printed_value(line.loss) : NAN;
        if (!alone.numbered.any || isnan(loss))
            continue;
        bool agrees;
        line.dialect = dialect;
        MS_TRY(matches_loss(f, line, loss, &agrees));
        tried++;
        agreed += agrees;
    }
    *matches = 2 * agreed > tried;
    return MODSEL_OK;
}

/* Replaces the file's `dialect`, which is PySR's, if the losses favour another numbering. */
static ms_status resolve_numbering(const pareto_front *f, ms_arena *arena,
                                   const ms_dialect **dialect)
{
    const ms_dialect *pysr = *dialect;
    /* Where x1 is also a column, it is that column unless the losses show that it counts from 0. */
    bool positional = ms_dialect_counts_columns(f->task, pysr, f->scope->table);
    ms_dialect *other = ms_arena_copy(arena, pysr, 1, sizeof *pysr);
    MS_NEED(f->task, other);
    other->numbered.known_positional = true;
    if (positional) {
        other->name = ms_dialect_julia.name;
        other->first_variable = ms_dialect_julia.first_variable;
    }
    bool pysr_matches, other_matches;
    MS_TRY(matches_losses(f, pysr, &pysr_matches));
    MS_TRY(matches_losses(f, other, &other_matches));
    if (other_matches && !pysr_matches)
        *dialect = other;
    if (!positional || pysr_matches != other_matches)
        return MODSEL_OK;
    return ms_fail(f->task, MODSEL_ERROR_DATA,
                   "the file '%s' never uses x0, and its losses do not show whether x1 is the "
                   "first column, as "
                   "in SymbolicRegression.jl, or the second, as in PySR; write --models julia:FILE "
                   "or --models pysr:FILE",
                   pysr->file_name);
}

ms_status ms_sources_resolve_numbering(ms_task *task, const ms_scope *scope, size_t rows,
                                       size_t weights, ms_arena *arena, ms_sources *sources)
{
    pareto_front f = {.task = task, .scope = scope, .rows = rows};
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
        MS_TRY(resolve_numbering(&f, arena, &dialect));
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
