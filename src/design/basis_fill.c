/* Evaluates the columns of a basis on rows of a table, a block of rows at a time. */
#include "design/factor_level.h"
#include "design/storage.h"
#include "expr/evaluate.h"

#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 512, CACHED_FACTORS = 16 };

typedef struct block_evaluator {
    ms_task *task;
    const ms_basis *basis;
    const ms_table *table;
    ms_rows rows;  /* at most BLOCK_ROWS */
    size_t factor; /* the last one found; the next is usually the same or its neighbour */
    /* Factors known to have no unseen level in these rows, by index modulo the cache's size. */
    const ms_basis_factor *all_seen[CACHED_FACTORS];
    ms_expr loaded; /* what `values` holds, since the columns of a term share it */
    const double *values;
    double buffer[BLOCK_ROWS];
    /* The state of the polynomial recurrence: the last piece, its argument, and its values at
     * `degrees[degree % 2]`. The other array holds the values of the previous degree. */
    const ms_piece *polynomial;
    double argument[BLOCK_ROWS];
    double degrees[2][BLOCK_ROWS];
    const double *knots; /* those among which `intervals` locates `values`; or NULL */
    unsigned char intervals[BLOCK_ROWS];
} block_evaluator;

size_t ms_level_index(const double *levels, size_t count, double value)
{
    /* Levels are usually consecutive integers, as the codes of a text column are. */
    const double offset = count > 0 ? value - levels[0] : -1;
    if (offset >= 0 && offset < (double)(long)count && levels[(long)offset] == value)
        return (size_t)(long)offset;
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (levels[middle] < value)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static bool is_table_column(ms_expr expr)
{
    return expr.count == 1 && expr.nodes[0].op == MS_OP_VARIABLE;
}

ms_status ms_basis_values(ms_task *task, ms_expr expr, const ms_table *table, ms_rows rows,
                          double *buffer, const double **values)
{
    if (is_table_column(expr)) {
        *values = ms_column_gather(&table->columns[expr.nodes[0].index], rows, buffer);
        return MODSEL_OK;
    }
    *values = buffer;
    return ms_expr_evaluate(task, expr, NULL, table, rows, buffer);
}

static bool is_unseen(const ms_basis_factor *factor, double value)
{
    return isfinite(value) && ms_factor_level(factor, value) == factor->level_count;
}

static const ms_basis_factor *factor_of(block_evaluator *f, const ms_piece *piece)
{
    for (size_t tried = 0; tried < f->basis->factor_count; tried++) {
        const ms_basis_factor *factor = &f->basis->factors[f->factor];
        if (factor->value.nodes == piece->value.nodes || ms_expr_equal(factor->value, piece->value))
            return factor;
        f->factor = (f->factor + 1) % f->basis->factor_count;
    }
    return NULL;
}

/* Returns the indicator's factor if the loaded values have a level unseen in training, or NULL. */
static const ms_basis_factor *factor_with_unseen(block_evaluator *f, const ms_piece *piece)
{
    const ms_basis_factor *factor = factor_of(f, piece);
    if (!factor || f->all_seen[f->factor % CACHED_FACTORS] == factor)
        return NULL;
    for (size_t i = 0; i < f->rows.count; i++)
        if (is_unseen(factor, f->values[i]))
            return factor;
    f->all_seen[f->factor % CACHED_FACTORS] = factor;
    return NULL;
}

/* A member of a saved mixture that records no proportions was scored with the reference level in
 * place of an unseen one, and must go on predicting so. */
static double indicator_mean(const ms_basis_factor *factor, double level)
{
    if (is_unseen(factor, level))
        return 0;
    size_t position = ms_level_index(factor->levels, factor->level_count, level);
    return factor->proportions ? factor->proportions[position] : position == 0;
}

static void fill_indicator(block_evaluator *f, const ms_piece *piece, double *restrict out)
{
    const double *values = f->values;
    for (size_t i = 0; i < f->rows.count; i++)
        out[i] = (values[i] == piece->level ? 1.0 : 0.0) + (values[i] - values[i]); /* keeps NaN */
    const ms_basis_factor *factor = factor_with_unseen(f, piece);
    if (!factor)
        return;
    const double mean = indicator_mean(factor, piece->level);
    for (size_t i = 0; i < f->rows.count; i++)
        if (is_unseen(factor, values[i]))
            out[i] = mean;
}

static bool continues_recurrence(const ms_piece *last, const ms_piece *next)
{
    return last && last->kind == next->kind && last->degree <= next->degree &&
           last->centre == next->centre && last->scale == next->scale &&
           ms_expr_equal(last->value, next->value);
}

/* Overwrites the values of `degree` - 1 with those of `degree` + 1. */
static void raise_degree(ms_piece_kind kind, int degree, size_t count, const double *restrict u,
                         const double *restrict current, double *restrict other)
{
    if (kind == MS_PIECE_POWER) {
        for (size_t i = 0; i < count; i++)
            other[i] = current[i] * u[i];
        return;
    }
    const double ratio = (double)degree / (degree + 1);
    for (size_t i = 0; i < count; i++) { /* Bonnet's recursion */
        double raised = u[i] * current[i];
        other[i] = raised + ratio * (raised - other[i]);
    }
}

static void standardise(const block_evaluator *f, const ms_piece *piece, double *restrict out)
{
    for (size_t i = 0; i < f->rows.count; i++)
        out[i] = (f->values[i] - piece->centre) / piece->scale;
}

static const double *polynomial_values(block_evaluator *f, const ms_piece *piece)
{
    const size_t count = f->rows.count;
    int degree = 1;
    if (continues_recurrence(f->polynomial, piece)) {
        degree = f->polynomial->degree > 1 ? f->polynomial->degree : 1;
    } else {
        standardise(f, piece, f->argument);
        for (size_t i = 0; i < count; i++) {
            f->degrees[0][i] = 1;
            f->degrees[1][i] = f->argument[i];
        }
    }
    for (; degree < piece->degree; degree++)
        raise_degree(piece->kind, degree, count, f->argument, f->degrees[degree % 2],
                     f->degrees[1 - degree % 2]);
    f->polynomial = piece;
    return f->degrees[piece->degree % 2];
}

static ms_status load(block_evaluator *f, ms_expr value)
{
    if (f->loaded.nodes != value.nodes || f->loaded.count != value.count) {
        MS_TRY(ms_basis_values(f->task, value, f->table, f->rows, f->buffer, &f->values));
        f->knots = NULL;
    }
    f->loaded = value;
    return MODSEL_OK;
}

/* `*values` may point into `buffer`, and is valid until the next piece is evaluated. */
static ms_status piece_values(block_evaluator *f, const ms_piece *piece, double *buffer,
                              const double **values)
{
    MS_TRY(load(f, piece->value));
    if (piece->kind == MS_PIECE_INDICATOR) {
        fill_indicator(f, piece, buffer);
        *values = buffer;
    } else if (piece->kind == MS_PIECE_SPLINE) {
        if (f->knots != piece->spline->knots)
            ms_spline_locate(piece->spline, f->rows.count, f->values, f->intervals);
        f->knots = piece->spline->knots;
        ms_spline_evaluate(piece->spline, f->rows.count, f->values, f->intervals, buffer);
        *values = buffer;
    } else if (piece->kind != MS_PIECE_VALUE && piece->degree == 1) {
        standardise(f, piece, buffer);
        *values = buffer;
    } else {
        *values = piece->kind == MS_PIECE_VALUE ? f->values : polynomial_values(f, piece);
    }
    return MODSEL_OK;
}

static ms_status column_values(block_evaluator *f, const ms_basis_column *column, double *buffer,
                               const double **values)
{
    if (column->piece_count == 1)
        return piece_values(f, column->pieces, buffer, values);
    for (size_t i = 0; i < f->rows.count; i++)
        buffer[i] = 1;
    for (size_t p = 0; p < column->piece_count; p++) {
        double piece_buffer[BLOCK_ROWS];
        const double *factor;
        MS_TRY(piece_values(f, &column->pieces[p], piece_buffer, &factor));
        for (size_t i = 0; i < f->rows.count; i++)
            buffer[i] *= factor[i];
    }
    *values = buffer;
    return MODSEL_OK;
}

/* The struct is not zeroed, because its buffers are long and many fills are short. */
static void start_block(block_evaluator *f, ms_task *task, const ms_basis *basis,
                        const ms_table *table, ms_rows rows)
{
    f->task = task;
    f->basis = basis;
    f->table = table;
    f->rows = rows;
    f->factor = 0;
    memset((void *)f->all_seen, 0, sizeof f->all_seen);
    f->loaded = (ms_expr){0};
    f->polynomial = NULL;
    f->knots = NULL;
}

/* Table columns that are at most shifted and scaled. Reading several at once overlaps their waits
 * for memory, and the arithmetic is that of column_values(). */
enum { GROUP = 4 };
typedef struct column_group {
    const double *values[GROUP];
    double centres[GROUP];
    double multipliers[GROUP];
} column_group;

/* Whether multiplying by the reciprocal is the same as dividing. */
static bool has_exact_reciprocal(double scale)
{
    int exponent;
    return frexp(scale, &exponent) == 0.5 && isnormal(1 / scale);
}

/* Returns false unless the columns from `first` on, and before `end`, begin with a group. */
static bool find_group(const block_evaluator *f, size_t first, size_t end, column_group *group)
{
    if (f->rows.index || first + GROUP > end)
        return false;
    for (size_t k = 0; k < GROUP; k++) {
        const ms_basis_column *column = &f->basis->columns[first + k];
        const ms_piece *piece = column->pieces;
        if (column->piece_count != 1 || !is_table_column(piece->value))
            return false;
        const double *values = f->table->columns[piece->value.nodes[0].index].values;
        const bool is_raw = piece->kind == MS_PIECE_VALUE;
        if (!values || !(is_raw || (piece->kind == MS_PIECE_POWER && piece->degree == 1 &&
                                    has_exact_reciprocal(piece->scale))))
            return false;
        group->values[k] = values + f->rows.first;
        group->centres[k] = is_raw ? 0 : piece->centre;
        group->multipliers[k] = is_raw ? 1 : 1 / piece->scale;
    }
    return true;
}

static inline double group_value(const column_group *group, size_t k, size_t row)
{
    return (group->values[k][row] - group->centres[k]) * group->multipliers[k];
}

static void fill_group(column_group group, size_t count, double *restrict a, double *restrict b,
                       double *restrict c, double *restrict d)
{
    for (size_t i = 0; i < count; i++) {
        a[i] = group_value(&group, 0, i);
        b[i] = group_value(&group, 1, i);
        c[i] = group_value(&group, 2, i);
        d[i] = group_value(&group, 3, i);
    }
}

static void add_group(column_group group, const double *coefficients, size_t count,
                      double *restrict sums)
{
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < GROUP; k++)
            sums[i] += coefficients[k] * group_value(&group, k, i);
}

/* A column with a zero coefficient is not read, since it may be missing. */
static bool uses_whole_group(const double *coefficients)
{
    for (size_t k = 0; k < GROUP; k++)
        if (coefficients[k] == 0)
            return false;
    return true;
}

ms_status ms_basis_fill(ms_task *task, const ms_basis *basis, size_t first_column,
                        const ms_table *table, ms_rows rows, ms_matrix design)
{
    block_evaluator f;
    for (size_t first = 0; first < rows.count; first += BLOCK_ROWS) {
        start_block(&f, task, basis, table, ms_rows_block(rows, first, BLOCK_ROWS));
        for (size_t j = 0; j < design.columns; j++) {
            double *out = ms_matrix_column(design, j) + first;
            column_group group;
            if (find_group(&f, first_column + j, first_column + design.columns, &group)) {
                fill_group(group, f.rows.count, out, out + design.stride, out + 2 * design.stride,
                           out + 3 * design.stride);
                j += GROUP - 1;
                continue;
            }
            const double *values;
            MS_TRY(column_values(&f, &basis->columns[first_column + j], out, &values));
            if (values != out)
                memcpy(out, values, f.rows.count * sizeof *out);
        }
    }
    return MODSEL_OK;
}

ms_status ms_basis_add_dense(ms_task *task, const ms_basis *basis, size_t first_column,
                             size_t count, const double *coefficients, const ms_table *table,
                             ms_rows rows, double *sums)
{
    block_evaluator f;
    double buffer[BLOCK_ROWS];
    for (size_t first = 0; first < rows.count; first += BLOCK_ROWS) {
        start_block(&f, task, basis, table, ms_rows_block(rows, first, BLOCK_ROWS));
        double *restrict out = sums + first;
        for (size_t j = first_column; j < first_column + count; j++) {
            const double coefficient = coefficients[j];
            if (coefficient == 0)
                continue;
            column_group group;
            if (find_group(&f, j, first_column + count, &group) &&
                uses_whole_group(coefficients + j)) {
                add_group(group, coefficients + j, f.rows.count, out);
                j += GROUP - 1;
                continue;
            }
            const double *values;
            MS_TRY(column_values(&f, &basis->columns[j], buffer, &values));
            for (size_t i = 0; i < f.rows.count; i++)
                out[i] += coefficient * values[i];
        }
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

const double *ms_basis_borrow(const ms_basis *basis, size_t column, const ms_table *table)
{
    const ms_basis_column *own = &basis->columns[column];
    if (own->piece_count != 1 || own->pieces[0].kind != MS_PIECE_VALUE ||
        !is_table_column(own->pieces[0].value))
        return NULL;
    return table->columns[own->pieces[0].value.nodes[0].index].values;
}

ms_status ms_basis_find_unseen(ms_task *task, const ms_basis *basis, const ms_table *table,
                               ms_rows rows, const ms_basis_factor **factor, size_t *row)
{
    double buffer[BLOCK_ROWS];
    *factor = NULL;
    for (size_t first = 0; first < rows.count && !*factor; first += BLOCK_ROWS) {
        ms_rows block = ms_rows_block(rows, first, BLOCK_ROWS);
        for (size_t f = 0; f < basis->factor_count; f++) {
            const double *values;
            MS_TRY(ms_basis_values(task, basis->factors[f].value, table, block, buffer, &values));
            for (size_t i = 0; i < block.count; i++)
                if (is_unseen(&basis->factors[f], values[i])) {
                    *factor = &basis->factors[f];
                    *row = ms_rows_at(block, i);
                    block.count = i; /* another factor counts only if it has an earlier row */
                }
        }
    }
    return MODSEL_OK;
}
