/* Encodes a predictor as JSON. Every builder returns NULL on failure, and takes ownership of its
 * arguments even then, so a failure anywhere reaches the root and nothing leaks. */
#include "store/saved_format.h"

#include "expr/derived.h"
#include "expr/imputation.h"
#include "learner/by_group.h"
#include "store/saved_errors.h"
#include "table/dates.h"

#include <math.h>

typedef struct encoder {
    const ms_table *table;
    bool has_non_finite;
} encoder;

static json_t *append(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *with(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *with_text(json_t *object, const char *key, const char *text)
{
    return text ? with(object, key, json_string(text)) : object;
}

static json_t *number(encoder *out, double value)
{
    out->has_non_finite = out->has_non_finite || !isfinite(value);
    return json_real(value);
}

static json_t *numbers(encoder *out, size_t count, const double *values, size_t stride)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count && list; i++) {
        /* Half of a covariance root is zeros, and a run of them shares one value. */
        const double *value = values + i * stride;
        const bool repeats = i > 0 && *value == 0 && *(value - stride) == 0 &&
                             !signbit(*value) == !signbit(*(value - stride));
        list =
            append(list, repeats ? json_incref(json_array_get(list, i - 1)) : number(out, *value));
    }
    return list;
}

/* In a response transform, the only variable is the response. */
static json_t *tree(encoder *out, ms_expr expr, bool is_transform)
{
    json_t *list = json_array();
    for (const ms_node *node = expr.nodes; node < expr.nodes + expr.count && list; node++) {
        json_t *item;
        if (node->op == MS_OP_NUMBER)
            item = number(out, node->value);
        else if (node->op == MS_OP_PARAMETER)
            item = with(json_object(), "parameter", json_integer(node->index));
        else if (node->op == MS_OP_VARIABLE && !is_transform)
            item = with_text(json_object(), "input", out->table->columns[node->index].name);
        else
            item = json_string(node->op == MS_OP_VARIABLE ? "response" : ms_op_name(node->op));
        list = append(list, item);
    }
    return list;
}

static json_t *piece_of(encoder *out, const ms_piece *piece)
{
    json_t *object = with_text(json_object(), "kind", ms_saved_piece_words[piece->kind]);
    object = with(object, "of", tree(out, piece->value, false));
    if (piece->kind == MS_PIECE_VALUE)
        return object;
    if (piece->kind == MS_PIECE_INDICATOR)
        return with(object, "level", number(out, piece->level));
    if (piece->kind == MS_PIECE_SPLINE) {
        const ms_spline *spline = piece->spline;
        object = with(object, "knots", numbers(out, spline->count, spline->knots, 1));
        object = with(object, "values", numbers(out, spline->count, spline->values, 1));
        return with(object, "curvatures", numbers(out, spline->count, spline->curvatures, 1));
    }
    object = with(object, "degree", json_integer(piece->degree));
    object = with(object, "centre", number(out, piece->centre));
    return with(object, "scale", number(out, piece->scale));
}

static json_t *columns_of(encoder *out, const ms_predictor *predictor)
{
    json_t *list = json_array();
    for (size_t j = 0; j < predictor->basis.count && list; j++) {
        const ms_basis_column *column = &predictor->basis.columns[j];
        if (!ms_predictor_uses(predictor, j))
            continue;
        json_t *pieces = json_array();
        for (size_t piece = 0; piece < column->piece_count; piece++)
            pieces = append(pieces, piece_of(out, &column->pieces[piece]));
        json_t *object = with_text(json_object(), "name", column->name ? column->name : "");
        list = append(list, with(object, "pieces", pieces));
    }
    return list;
}

static bool uses_factor(const ms_predictor *predictor, const ms_basis_factor *factor)
{
    for (size_t j = 0; j < predictor->basis.count; j++) {
        const ms_basis_column *column = &predictor->basis.columns[j];
        for (size_t piece = 0; piece < column->piece_count; piece++)
            if (column->pieces[piece].kind == MS_PIECE_INDICATOR &&
                ms_expr_equal(column->pieces[piece].value, factor->value) &&
                ms_predictor_uses(predictor, j))
                return true;
    }
    return false;
}

static json_t *factors_of(encoder *out, const ms_predictor *predictor)
{
    json_t *list = json_array();
    for (size_t f = 0; f < predictor->basis.factor_count; f++) {
        const ms_basis_factor *factor = &predictor->basis.factors[f];
        if (!ms_predictor_is_grouped(predictor) && !uses_factor(predictor, factor))
            continue;
        json_t *object = with_text(json_object(), "name", factor->name);
        object = with(object, "of", tree(out, factor->value, false));
        object = with(object, "levels", numbers(out, factor->level_count, factor->levels, 1));
        list = append(list, with(object, "proportions",
                                 numbers(out, factor->level_count, factor->proportions, 1)));
    }
    return list;
}

static bool has_uncertainty(const ms_predictor *predictor, const ms_data *data)
{
    bool finite = ms_predictor_has_interval(predictor, data, MS_INTERVAL_MEAN) &&
                  (!predictor->likelihood.family->is_quadratic || isfinite(predictor->variance));
    for (size_t j = 0; j < predictor->root.columns && finite; j++)
        for (size_t i = 0; i < predictor->root.rows && finite; i++)
            finite = isfinite(ms_matrix_column(predictor->root, j)[i]);
    return finite;
}

static json_t *effects_of(encoder *out, const ms_saved_errors *errors)
{
    const size_t count = errors->effects.count;
    const ms_predictor columns = {MS_PREDICTOR_KERNEL,
                                  .basis = errors->effects}; /* uses them all */
    json_t *object = with(json_object(), "columns", columns_of(out, &columns));
    object = with(object, "factors", factors_of(out, &columns));
    return with(object, "triangle", numbers(out, count * (count + 1) / 2, errors->factor, 1));
}

static json_t *uncertainty_of(encoder *out, const ms_predictor *predictor,
                              const ms_saved_errors *errors)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < predictor->count; i++)
        if (ms_predictor_uses(predictor, i))
            rows = append(rows, numbers(out, predictor->root.columns, predictor->root.values + i,
                                        predictor->root.stride));
    json_t *object = with(json_object(), "root", rows);
    if (predictor->likelihood.propagates_sigma && predictor->transform.kind != MS_TRANSFORM_PLAIN)
        object = with_text(object, "sigma_units", "response");
    if (errors->sigma.count > 0)
        object = with(object, "sigma", tree(out, errors->sigma, false));
    if (errors->effects.count > 0)
        object = with(object, "effects", effects_of(out, errors));
    object = with(object, "variance", number(out, predictor->variance));
    return isinf(predictor->dof) ? object : with(object, "dof", number(out, predictor->dof));
}

static json_t *kernel_of(encoder *out, const ms_predictor *predictor)
{
    ms_matrix points = predictor->kernel.points;
    size_t columns = predictor->basis.count;
    json_t *rows = json_array();
    for (size_t i = 0; i < predictor->count && rows; i++)
        rows = append(rows, numbers(out, columns, points.values + i, points.stride));
    json_t *object = with(json_object(), "intercept", number(out, predictor->kernel.intercept));
    object = with(object, "gamma", number(out, predictor->kernel.gamma));
    object = with(object, "centres", numbers(out, columns, predictor->kernel.centres, 1));
    object = with(object, "scales", numbers(out, columns, predictor->kernel.scales, 1));
    if (predictor->kernel.stretches)
        object = with(object, "stretches", numbers(out, columns, predictor->kernel.stretches, 1));
    if (predictor->kernel.is_matern)
        object = with(object, "shape", json_string("matern"));
    return with(object, "points", rows);
}

static json_t *with_likelihood(encoder *out, json_t *object, const ms_likelihood *likelihood)
{
    const ms_family *family = likelihood->family;
    object = with_text(object, "family", family->name);
    object = with_text(object, "link", likelihood->link->name);
    if (likelihood->offset)
        object = with_text(object, "offset", out->table->columns[likelihood->offset].name);
    if (family->noise_count == 0)
        return object;
    json_t *noise = json_object();
    for (size_t j = 0; j < family->noise_count; j++)
        noise = with(noise, family->noise[j].name, number(out, likelihood->noise[j]));
    return with(object, "noise", noise);
}

static json_t *absent_classes(const ms_predictor *predictor)
{
    json_t *list = json_array();
    for (size_t k = 0; k < predictor->class_count; k++)
        if (predictor->absent[k])
            list = append(list, json_integer((json_int_t)k));
    return list;
}

static json_t *groups_of(const ms_predictor *predictor)
{
    json_t *list = json_array();
    for (size_t j = 0; j < predictor->grouped.count; j++) {
        const size_t factor = predictor->grouped.parameters[j].factor;
        list = append(list, factor == MS_SHARED ? json_null() : json_integer((json_int_t)factor));
    }
    return list;
}

static json_t *predictor_of(encoder *out, const ms_predictor *predictor)
{
    json_t *object = with_text(json_object(), "kind", ms_saved_predictor_words[predictor->kind]);
    json_t *values = json_array();
    const size_t blocks = predictor->kind == MS_PREDICTOR_SOFTMAX ? predictor->class_count : 1;
    for (size_t i = 0; i < blocks * predictor->count; i++)
        if (ms_predictor_uses(predictor, i % predictor->count))
            values = append(values, number(out, predictor->values[i]));
    object = with(object, "values", values);
    if (predictor->kind == MS_PREDICTOR_MIXTURE) {
        json_t *members = json_array();
        for (size_t i = 0; i < predictor->count; i++)
            members = append(members, predictor_of(out, predictor->members[i]));
        return with(object, "members", members);
    }
    object = with_likelihood(out, object, &predictor->likelihood);
    if (predictor->transform.kind != MS_TRANSFORM_PLAIN) {
        json_t *transform = with(json_object(), "tree", tree(out, predictor->transform.expr, true));
        object =
            with(object, "left", with(transform, "smearing", number(out, predictor->smearing)));
    }
    if (ms_predictor_is_grouped(predictor)) {
        object = with(object, "factors", factors_of(out, predictor));
        object = with(object, "groups", groups_of(predictor));
    }
    if (predictor->kind == MS_PREDICTOR_FORMULA)
        return with(object, "tree", tree(out, predictor->expr, false));
    object = with(object, "columns", columns_of(out, predictor));
    object = with(object, "factors", factors_of(out, predictor));
    if (predictor->kind == MS_PREDICTOR_KERNEL)
        object = with(object, "kernel", kernel_of(out, predictor));
    return predictor->absent ? with(object, "absent", absent_classes(predictor)) : object;
}

static json_t *levels_of(const ms_column *column)
{
    json_t *levels = json_array();
    for (size_t level = 0; level < column->level_count; level++)
        levels = append(levels, json_string(column->levels[level]));
    return levels;
}

static json_t *inputs_of(encoder *out, const bool *used, const double *fills)
{
    const ms_table *table = out->table;
    json_t *list = json_array();
    for (size_t j = 0; j < table->column_count; j++) {
        const ms_column *column = &table->columns[j];
        if (!used[j])
            continue;
        json_t *object = with_text(json_object(), "name", column->name);
        if (column->levels)
            object = with(object, "levels", levels_of(column));
        else if (column->kind != MS_KIND_NUMBER)
            object = with_text(object, "kind", ms_saved_kind_words[column->kind]);
        if (column->date_order && ms_kind_is_date(column->kind))
            object = with_text(object, "date_order", ms_saved_order_words[column->date_order - 1]);
        if (column->derivation) {
            object = with(object, "tree", tree(out, column->derivation->expr, false));
            object = with_text(object, "level", column->derivation->level);
            if (column->derivation->marks_gaps)
                object = with(object, "marks_gaps", json_true());
        } else if (column->is_imputed) {
            object = with(object, "fill", number(out, fills[j]));
        }
        if (column->skips_odd_cells && !column->levels)
            object = with(object, "skips_odd_cells", json_true());
        list = append(list, object);
    }
    return list;
}

static json_t *header_of(const ms_data *data, const ms_saved_about *about)
{
    json_t *notes = with_text(json_object(), "name", about->name);
    notes = with_text(notes, "model", about->text);
    notes = with_text(notes, "ranked_by", about->ranked_by);
    notes = with_text(notes, "final", about->final);
    notes = with_text(notes, "modsel", modsel_version());

    const ms_column *response = &data->table->columns[data->response];
    json_t *root = with_text(json_object(), "format", MS_SAVED_FORMAT);
    root = with(root, "version", json_integer(MS_SAVED_VERSION));
    root = with(root, "about", notes);
    root = with_text(root, "response", response->name);
    if (ms_data_class_count(data) > 0)
        return with(root, "classes", levels_of(response));
    return with_text(root, "success", response->level_count == 2 ? response->levels[1] : NULL);
}

ms_status ms_saved_encode(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                          ms_rows training, const ms_saved_about *about, json_t **document)
{
    if (predictor->kind == MS_PREDICTOR_OUTSIDE)
        return ms_fail(task, MODSEL_ERROR_MODEL, "a model fitted elsewhere cannot be saved");
    MS_SCRATCH(scratch);
    bool *used;
    MS_ALLOC(task, &scratch, used, data->table->column_count);
    ms_predictor_mark_columns(predictor, used);

    /* Weights and sigmas affect only the intervals. */
    ms_saved_errors errors;
    MS_TRY(ms_saved_errors_of(task, &predictor->likelihood, &scratch, &errors));
    bool has_intervals = has_uncertainty(predictor, data) && errors.covers_new_rows;
    if (has_intervals)
        ms_errors_mark_columns(predictor->likelihood.errors, used);
    bool needs_weights = has_intervals && !predictor->likelihood.family->is_binary;
    const struct {
        const char *key;
        size_t column;
    } roles[] = {
        {"offset", data->offset_column},
        {"weights", needs_weights ? data->weights_column : MS_NO_COLUMN},
        {"sigma", needs_weights && errors.sigma.count == 0 ? data->sigma_column : MS_NO_COLUMN}};
    for (size_t i = 0; i < MS_COUNT_OF(roles); i++)
        if (roles[i].column != MS_NO_COLUMN)
            used[roles[i].column] = true;
    ms_derived_mark_sources(data->table, used);
    double *fills;
    MS_ALLOC(task, &scratch, fills, data->table->column_count);
    for (size_t j = 0; j < data->table->column_count; j++)
        if (used[j] && data->table->columns[j].is_imputed)
            MS_TRY(ms_imputation_learn(task, &data->table->columns[j], training, &fills[j]));

    /* Nothing may return early from here on, until the caller owns the document. */
    encoder out = {.table = data->table};
    json_t *root = header_of(data, about);
    for (size_t i = 0; i < MS_COUNT_OF(roles); i++)
        if (roles[i].column != MS_NO_COLUMN)
            root = with_text(root, roles[i].key, data->table->columns[roles[i].column].name);
    root = with(root, "inputs", inputs_of(&out, used, fills));
    root = with(root, "predictor", predictor_of(&out, predictor));
    if (has_intervals)
        root = with(root, "uncertainty", uncertainty_of(&out, predictor, &errors));
    *document = root;
    if (out.has_non_finite)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "the fitted model holds a number that is not finite, so it cannot be kept");
    MS_NEED(task, root);
    return MODSEL_OK;
}
