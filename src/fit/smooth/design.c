/* The columns of an additive model. */
#include "fit/smooth/additive.h"

#include "base/text.h"
#include "numeric/cholesky.h"

#include <math.h>
#include <string.h>

/* Ten knots a term is usual. A model of few terms can afford more, and may need them. One with more
 * coefficients than rows cannot use them all, and gets fewer. */
enum { MIN_DEFAULT_KNOTS = 5, USUAL_KNOTS = 10, MAX_DEFAULT_KNOTS = 20, KNOTS_SHARED = 60 };

/* A term with fewer distinct values is a straight line: if it was written with s(), and if not. */
enum { MIN_DISTINCT = 3, MIN_DISTINCT_UNASKED = 5 };

enum { NAMES_SHOWN = 8 };
static const double COLLINEAR = 1e-11; /* a squared sine, which a Gram matrix can still resolve */

static bool may_be_smooth(const ms_additive_fit *f, const ms_term *term)
{
    const ms_atom_kind kind = term->atoms[0].kind;
    return term->atom_count == 1 &&
           (kind == MS_ATOM_SMOOTH || (f->smooths_all && kind == MS_ATOM_NUMERIC));
}

static size_t default_knot_count(const ms_additive_fit *f)
{
    size_t terms = 0;
    for (size_t t = 0; t < f->terms->count; t++)
        terms += may_be_smooth(f, &f->terms->items[t]);
    if (terms == 0)
        return USUAL_KNOTS;
    const size_t share = ms_min_size(KNOTS_SHARED / terms, MAX_DEFAULT_KNOTS);
    const size_t supported = f->request->rows.count / (terms * f->predictors) + 1;
    const size_t knots = ms_min_size(share > USUAL_KNOTS ? share : USUAL_KNOTS, supported);
    return knots > MIN_DEFAULT_KNOTS ? knots : MIN_DEFAULT_KNOTS;
}

static ms_status fail_not_finite(const ms_additive_fit *f, size_t term, size_t row)
{
    return ms_fit_fail(f->task, f->arena, f->fit, "%s is not finite in row %zu",
                       f->terms->items[term].text,
                       ms_table_row_number(f->request->data->table, row));
}

static ms_status term_values(const ms_additive_fit *f, size_t term, double *buffer,
                             const double **x)
{
    return ms_basis_values(f->task, f->terms->items[term].atoms->value, f->request->data->table,
                           f->request->rows, buffer, x);
}

/* Sets `*is_smooth`, and if so adds the term to the smooths with its knots. */
static ms_status place_knots(ms_additive_fit *f, size_t term, size_t default_knots, double *buffer,
                             bool *is_smooth)
{
    const ms_rows rows = f->request->rows;
    const ms_atom *atom = f->terms->items[term].atoms;
    const double *x;
    MS_TRY(term_values(f, term, buffer, &x));
    for (size_t i = 0; i < rows.count; i++)
        if (!isfinite(2 * x[i])) /* the range must be finite too */
            return fail_not_finite(f, term, ms_rows_at(rows, i));
    ms_smooth smooth = {.term = term};
    size_t distinct;
    MS_TRY(ms_smooth_place_knots(f->task, rows.count, x,
                                 atom->degree > 0 ? (size_t)atom->degree : default_knots,
                                 f->scratch, &smooth, &distinct));
    *is_smooth = distinct >= (atom->kind == MS_ATOM_SMOOTH ? MIN_DISTINCT : MIN_DISTINCT_UNASKED);
    if (*is_smooth)
        MS_PUSH(f->task, f->scratch, &f->smooths, smooth);
    return MODSEL_OK;
}

/* Finds the smooths, and the raw columns of the other terms. */
static ms_status split_terms(ms_additive_fit *f, double *buffer)
{
    ms_terms ordinary = *f->terms;
    ms_term *items;
    size_t *places;
    MS_ALLOC(f->task, f->scratch, items, f->terms->count);
    MS_ALLOC(f->task, f->scratch, places, f->terms->count);
    const size_t knots = default_knot_count(f);
    ordinary.items = items;
    ordinary.count = 0;
    for (size_t t = 0; t < f->terms->count && ms_fit_usable(f->fit); t++) {
        ms_term term = f->terms->items[t];
        bool is_smooth = false;
        if (may_be_smooth(f, &term))
            MS_TRY(place_knots(f, t, f->knots ? f->knots : knots, buffer, &is_smooth));
        if (is_smooth)
            continue;
        if (term.atoms->kind == MS_ATOM_SMOOTH) {
            ms_atom *line = ms_arena_copy(f->scratch, term.atoms, 1, sizeof *line);
            MS_NEED(f->task, term.atoms = line);
            line->kind = MS_ATOM_NUMERIC;
            line->degree = 0;
        }
        places[ordinary.count] = t;
        items[ordinary.count++] = term;
    }
    if (!ms_fit_usable(f->fit))
        return MODSEL_OK;
    MS_TRY(ms_basis_learn(f->task, &ordinary, f->request->data->table, f->request->rows, f->arena,
                          &f->ordinary));
    ms_basis_column *columns =
        ms_arena_copy(f->arena, f->ordinary.columns, f->ordinary.count, sizeof *columns);
    MS_NEED(f->task, f->ordinary.columns = columns);
    for (size_t j = f->terms->intercept; j < f->ordinary.count; j++)
        columns[j].term = places[columns[j].term];
    return MODSEL_OK;
}

static ms_status add_ordinary(ms_additive_fit *f, double *buffer)
{
    const ms_table *table = f->request->data->table;
    const ms_rows rows = f->request->rows;
    MS_TRY(ms_working_basis_make(f->task, &f->ordinary, table, rows, MS_CENTRE_FULLY, f->arena,
                                 &f->working));
    if (f->working.nonfinite_column)
        return fail_not_finite(f, f->working.nonfinite_column->term, f->working.nonfinite_row);
    f->bands = (ms_bands){.rows = rows.count};
    for (size_t j = 0; j < f->ordinary.count; j++) {
        MS_TRY(ms_basis_fill(f->task, &f->working.basis, j, table, rows,
                             (ms_matrix){buffer, rows.count, 1, rows.count}));
        MS_TRY(ms_bands_add_column(f->task, buffer, f->scratch, &f->bands));
    }
    return MODSEL_OK;
}

/* Removes each ordinary column that earlier ones determine, and makes the bands again if so. */
static ms_status drop_collinear(ms_additive_fit *f, double *buffer)
{
    MS_SCRATCH(scratch);
    MS_TEXT(names);
    const size_t count = f->ordinary.count, padded = ms_bands_padded(&f->bands);
    ms_matrix gram;
    bool *dependent;
    ms_basis_column *kept;
    MS_TRY(ms_matrix_new(f->task, &scratch, padded, padded, &gram));
    MS_ALLOC(f->task, &scratch, dependent, count);
    MS_ALLOC(f->task, f->arena, kept, count);
    for (size_t i = 0; i < f->bands.rows; i++)
        buffer[i] = 1;
    MS_TRY(ms_bands_gram(f->task, &f->bands, buffer, gram));
    MS_TRY(ms_cholesky_semidefinite(f->task, ms_matrix_part(gram, 0, count, 0, count), COLLINEAR,
                                    dependent));
    size_t rank = 0;
    for (size_t j = 0; j < count; j++)
        if (!dependent[j])
            kept[rank++] = f->ordinary.columns[j];
        else if (ms_text_next_item(&names, NAMES_SHOWN))
            ms_text_add(&names, f->ordinary.columns[j].name);
    if (rank == count)
        return MODSEL_OK;
    f->ordinary.columns = kept;
    f->ordinary.count = rank;
    MS_TRY(ms_text_end_list(&names, f->task, NAMES_SHOWN));
    if (f->request->detail)
        MS_TRY(ms_warn(f->task, f->arena, &f->fit->warnings, "collinear",
                       "%s %s dropped: constant, or collinear with earlier columns",
                       ms_text_string(&names), count - rank > 1 ? "were" : "was"));
    return add_ordinary(f, buffer);
}

ms_status ms_additive_design(ms_additive_fit *f)
{
    const size_t rows = f->request->rows.count;
    double *buffer;
    MS_ALLOC(f->task, f->scratch, buffer, rows);
    MS_TRY(split_terms(f, buffer));
    size_t columns = f->ordinary.count;
    for (size_t s = 0; s < f->smooths.count; s++)
        columns += f->smooths.items[s].knot_count - 1;
    if (ms_fit_usable(f->fit) && columns * f->predictors > MS_MAX_ADDITIVE_COEFFICIENTS)
        return ms_fit_fail(f->task, f->arena, f->fit,
                           "the model has %zu coefficients, and the limit with smooth terms is %d; "
                           "use fewer terms, or fewer knots as in s(x, k=5)",
                           columns * f->predictors, MS_MAX_ADDITIVE_COEFFICIENTS);
    if (ms_fit_usable(f->fit))
        MS_TRY(add_ordinary(f, buffer));
    if (ms_fit_usable(f->fit) && f->ordinary.count > (size_t)f->terms->intercept)
        MS_TRY(drop_collinear(f, buffer));
    if (!ms_fit_usable(f->fit))
        return MODSEL_OK;
    if (f->ordinary.count >= rows)
        return ms_fit_fail(f->task, f->arena, f->fit,
                           "the terms that are not smooth leave no rows to choose the smoothing");
    f->columns = f->ordinary.count;
    for (size_t s = 0; s < f->smooths.count; s++) {
        ms_smooth *smooth = &f->smooths.items[s];
        const double *x;
        MS_TRY(term_values(f, smooth->term, buffer, &x));
        MS_TRY(ms_smooth_build(f->task, x, f->scratch, &f->bands, smooth));
        smooth->first_column = f->columns;
        f->columns += smooth->transform.columns;
    }
    return MODSEL_OK;
}

static void transform(const ms_additive_fit *f, ms_form form, ms_matrix in, ms_matrix out)
{
    for (size_t j = 0; j < in.columns; j++)
        memcpy(ms_matrix_column(out, j), ms_matrix_column(in, j),
               f->ordinary.count * sizeof(double));
    for (size_t s = 0; s < f->smooths.count; s++) {
        const ms_smooth *smooth = &f->smooths.items[s];
        const ms_matrix t = smooth->transform;
        const ms_matrix splines = ms_matrix_part(form == MS_PLAIN ? out : in, smooth->first_spline,
                                                 t.rows, 0, in.columns);
        const ms_matrix columns = ms_matrix_part(form == MS_PLAIN ? in : out, smooth->first_column,
                                                 t.columns, 0, in.columns);
        ms_matrix_multiply(1, t, form, form == MS_PLAIN ? columns : splines, MS_PLAIN, 0,
                           form == MS_PLAIN ? splines : columns);
    }
}

void ms_additive_project(const ms_additive_fit *f, ms_matrix in, ms_matrix out)
{
    transform(f, MS_TRANSPOSED, in, out);
}

void ms_additive_expand(const ms_additive_fit *f, ms_matrix in, ms_matrix out)
{
    transform(f, MS_PLAIN, in, out);
}
