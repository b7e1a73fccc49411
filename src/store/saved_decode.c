/* Decodes a saved model from its JSON document, and checks that its parts are consistent. */
#include "store/saved_fields.h"

#include "expr/derived.h"
#include "learner/by_group.h"
#include "likelihood/classes.h"
#include "store/saved_errors.h"
#include "table/dates.h"
#include "table/dictionary.h"

#include <math.h>
#include <string.h>

static const double SUM_TOLERANCE = 1e-6; /* far above the rounding error of summed proportions */

const char *const ms_saved_kind_words[] = {[MS_KIND_NUMBER] = "number",
                                           [MS_KIND_BOOLEAN] = "boolean",
                                           [MS_KIND_DATE] = "date",
                                           [MS_KIND_DATE_TIME] = "date-time",
                                           [MS_KIND_TIME] = "time",
                                           [MS_KIND_DURATION] = "duration",
                                           NULL};
const char *const ms_saved_order_words[] = {"dmy", "mdy", "ymd", NULL};
const char *const ms_saved_piece_words[] = {
    [MS_PIECE_VALUE] = "value",   [MS_PIECE_INDICATOR] = "indicator",
    [MS_PIECE_POWER] = "power",   [MS_PIECE_LEGENDRE] = "legendre",
    [MS_PIECE_SPLINE] = "spline", NULL};
const char *const ms_saved_predictor_words[] = {
    [MS_PREDICTOR_FORMULA] = "formula", [MS_PREDICTOR_LINEAR] = "linear",
    [MS_PREDICTOR_KERNEL] = "kernel",   [MS_PREDICTOR_MIXTURE] = "mixture",
    [MS_PREDICTOR_SOFTMAX] = "softmax", NULL};

static ms_status read_spline(const ms_decoder *in, const json_t *object, ms_piece *piece)
{
    ms_spline *spline;
    size_t count, curvature_count;
    MS_ALLOC(in->task, in->arena, spline, 1);
    MS_TRY(ms_decode_object(in, object, "pieces", "kind|of|knots|values|curvatures"));
    MS_TRY(ms_decode_numbers(in, object, "knots", &spline->count, &spline->knots));
    MS_TRY(ms_decode_numbers(in, object, "values", &count, &spline->values));
    MS_TRY(ms_decode_numbers(in, object, "curvatures", &curvature_count, &spline->curvatures));
    if (spline->count < 2 || spline->count > MS_MAX_SPLINE_KNOTS)
        return ms_decode_fail(in, "knots", "must have from 2 to %d numbers", MS_MAX_SPLINE_KNOTS);
    if (count != spline->count || curvature_count != count)
        return ms_decode_fail(in, count != spline->count ? "values" : "curvatures",
                              "must have a number for each knot");
    for (size_t k = 1; k < count; k++)
        if (spline->knots[k] < spline->knots[k - 1] ||
            (spline->knots[k] == spline->knots[k - 1] && (k == 1 || k + 1 == count)))
            return ms_decode_fail(in, "knots", "does not ascend");
    piece->spline = spline;
    return MODSEL_OK;
}

static ms_status read_piece(const ms_decoder *in, const json_t *object, ms_piece *piece)
{
    int kind;
    MS_TRY(ms_decode_keyword(in, object, "kind", ms_saved_piece_words, &kind));
    *piece = (ms_piece){.kind = (ms_piece_kind)kind, .scale = 1};
    MS_TRY(ms_decode_tree(in, object, "of", 0, false, &piece->value));
    if (kind == MS_PIECE_VALUE)
        return ms_decode_object(in, object, "pieces", "kind|of");
    if (kind == MS_PIECE_INDICATOR) {
        MS_TRY(ms_decode_object(in, object, "pieces", "kind|of|level"));
        return ms_decode_number(in, object, "level", &piece->level);
    }
    if (kind == MS_PIECE_SPLINE)
        return read_spline(in, object, piece);
    size_t degree;
    MS_TRY(ms_decode_object(in, object, "pieces", "kind|of|degree|centre|scale"));
    MS_TRY(ms_decode_index(in, object, "degree", MS_MAX_LEGENDRE_DEGREE + 1, &degree));
    piece->degree = (int)degree;
    MS_TRY(ms_decode_number(in, object, "centre", &piece->centre));
    MS_TRY(ms_decode_number(in, object, "scale", &piece->scale));
    return piece->scale != 0 ? MODSEL_OK : ms_decode_fail(in, "scale", "is 0");
}

static ms_status read_column(const ms_decoder *in, const json_t *object, ms_basis_column *column)
{
    const json_t *list;
    ms_piece *pieces;
    MS_TRY(ms_decode_object(in, object, "columns", "name|pieces"));
    MS_TRY(ms_decode_text(in, object, "name", &column->name));
    MS_TRY(ms_decode_list(in, object, "pieces", &list, &column->piece_count));
    MS_ALLOC(in->task, in->arena, pieces, column->piece_count);
    for (size_t i = 0; i < column->piece_count; i++)
        MS_TRY(read_piece(in, json_array_get(list, i), &pieces[i]));
    column->pieces = pieces;
    return MODSEL_OK;
}

static bool is_distribution(size_t count, const double *values)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i] >= 0 ? values[i] : NAN;
    return fabs(total - 1) < SUM_TOLERANCE;
}

static ms_status read_factor(const ms_decoder *in, const json_t *object, ms_basis_factor *factor)
{
    MS_TRY(ms_decode_object(in, object, "factors", "name|of|levels|proportions"));
    MS_TRY(ms_decode_text(in, object, "name", &factor->name));
    MS_TRY(ms_decode_tree(in, object, "of", 0, false, &factor->value));
    MS_TRY(ms_decode_numbers(in, object, "levels", &factor->level_count, &factor->levels));
    for (size_t i = 1; i < factor->level_count; i++)
        if (factor->levels[i] <= factor->levels[i - 1])
            return ms_decode_fail(in, "levels", "does not ascend");
    if (factor->level_count == 0)
        return ms_decode_fail(in, "levels", "is empty");
    if (!json_object_get(object, "proportions"))
        return MODSEL_OK;
    size_t count;
    MS_TRY(ms_decode_numbers(in, object, "proportions", &count, &factor->proportions));
    if (count != factor->level_count || !is_distribution(count, factor->proportions))
        return ms_decode_fail(in, "proportions", "must give each level a share, and add up to 1");
    return MODSEL_OK;
}

static ms_status read_factors(const ms_decoder *in, const json_t *object, ms_basis *basis)
{
    const json_t *list;
    ms_basis_factor *factors;
    MS_TRY(ms_decode_list(in, object, "factors", &list, &basis->factor_count));
    MS_ALLOC(in->task, in->arena, factors, basis->factor_count);
    for (size_t i = 0; i < basis->factor_count; i++)
        MS_TRY(read_factor(in, json_array_get(list, i), &factors[i]));
    basis->factors = factors;
    return MODSEL_OK;
}

static ms_status read_basis(const ms_decoder *in, const json_t *object, ms_basis *basis)
{
    const json_t *list;
    ms_basis_column *columns;
    MS_TRY(ms_decode_list(in, object, "columns", &list, &basis->count));
    MS_ALLOC(in->task, in->arena, columns, basis->count);
    for (size_t i = 0; i < basis->count; i++)
        MS_TRY(read_column(in, json_array_get(list, i), &columns[i]));
    basis->columns = columns;
    return read_factors(in, object, basis);
}

static ms_status read_grouped(const ms_decoder *in, const json_t *object, ms_predictor *predictor)
{
    const json_t *list;
    ms_grouped_parameter *parameters;
    size_t total = 0;
    MS_TRY(read_factors(in, object, &predictor->basis));
    for (size_t f = 0; f < predictor->basis.factor_count; f++) {
        const ms_basis_factor *factor = &predictor->basis.factors[f];
        if (ms_expr_root(factor->value).op != MS_OP_VARIABLE || !factor->proportions)
            return ms_decode_fail(in, "factors", "must each be an input, with its proportions");
    }
    MS_TRY(ms_decode_list(in, object, "groups", &list, &predictor->grouped.count));
    MS_ALLOC(in->task, in->arena, parameters, predictor->grouped.count);
    predictor->grouped.parameters = parameters;
    for (size_t j = 0; j < predictor->grouped.count; j++) {
        const json_t *item = json_array_get(list, j);
        const size_t factor = (size_t)json_integer_value(item);
        if (!json_is_null(item) &&
            !(json_is_integer(item) && factor < predictor->basis.factor_count))
            return ms_decode_fail(in, "groups", "must hold null or the place of a factor");
        parameters[j] = (ms_grouped_parameter){json_is_null(item) ? MS_SHARED : factor, total};
        total += ms_group_level_count(predictor, j);
    }
    if (total != predictor->count)
        return ms_decode_fail(in, "values", "has %zu numbers, but the groups need %zu",
                              predictor->count, total);
    return ms_decode_tree(in, object, "tree", predictor->grouped.count, false, &predictor->expr);
}

static ms_status read_kernel(const ms_decoder *in, const json_t *object, ms_predictor *predictor)
{
    size_t columns = predictor->basis.count, centres, scales, stretches = columns;
    MS_TRY(ms_decode_object(in, object, "kernel",
                            "intercept|gamma|centres|scales|stretches|shape|points"));
    MS_TRY(ms_decode_number(in, object, "intercept", &predictor->kernel.intercept));
    MS_TRY(ms_decode_number(in, object, "gamma", &predictor->kernel.gamma));
    MS_TRY(ms_decode_numbers(in, object, "centres", &centres, &predictor->kernel.centres));
    MS_TRY(ms_decode_numbers(in, object, "scales", &scales, &predictor->kernel.scales));
    MS_TRY(ms_decode_matrix(in, object, "points", predictor->count, &predictor->kernel.points));
    if (json_object_get(object, "stretches"))
        MS_TRY(
            ms_decode_numbers(in, object, "stretches", &stretches, &predictor->kernel.stretches));
    static const char *const shapes[] = {"matern", NULL};
    int shape = -1;
    if (json_object_get(object, "shape"))
        MS_TRY(ms_decode_keyword(in, object, "shape", shapes, &shape));
    predictor->kernel.is_matern = shape == 0;
    if (centres != columns || scales != columns || stretches != columns ||
        predictor->kernel.points.columns != columns)
        return ms_decode_fail(in, "kernel", "does not match the %zu columns", columns);
    for (size_t j = 0; j < columns; j++)
        if (predictor->kernel.scales[j] == 0)
            return ms_decode_fail(in, "scales", "holds 0");
    return predictor->kernel.gamma >= 0 ? MODSEL_OK : ms_decode_fail(in, "gamma", "is negative");
}

static ms_status read_family(const ms_decoder *in, const json_t *object, const ms_family **family)
{
    const char *name;
    MS_TRY(ms_decode_text(in, object, "family", &name));
    *family = ms_family_find(name);
    return *family ? MODSEL_OK : ms_decode_fail(in, "family", "has the unknown value \"%s\"", name);
}

static ms_status read_noise(const ms_decoder *in, const json_t *object, ms_likelihood *likelihood)
{
    const ms_family *family = likelihood->family;
    if ((object && !json_is_object(object)) || json_object_size(object) != family->noise_count)
        return ms_decode_fail(in, "noise", "should hold the %zu noise parameters of the %s family",
                              family->noise_count, family->name);
    for (size_t j = 0; j < family->noise_count; j++) {
        MS_TRY(ms_decode_number(in, object, family->noise[j].name, &likelihood->noise[j]));
        if (!(likelihood->noise[j] > 0))
            return ms_decode_fail(in, family->noise[j].name, "is not positive");
    }
    return MODSEL_OK;
}

static ms_status read_likelihood(const ms_decoder *in, const json_t *object,
                                 ms_likelihood *likelihood)
{
    const ms_family *family = in->shared_family;
    if (!family)
        MS_TRY(read_family(in, object, &family));
    else if (json_object_get(object, "family"))
        return ms_decode_fail(in, "family", "is not a field of a predictor in version 1");
    *likelihood = ms_likelihood_of(family);
    if (json_object_get(object, "offset")) {
        MS_TRY(ms_decode_input(in, object, "offset", &likelihood->offset));
        if (likelihood->offset == 0)
            return ms_decode_fail(in, "offset", "names an input that is not derived from others");
    }
    const char *link;
    MS_TRY(ms_decode_text(in, object, "link", &link));
    likelihood->link = ms_link_find(link);
    if (!likelihood->link)
        return ms_decode_fail(in, "link", "has the unknown value \"%s\"", link);
    return read_noise(in, json_object_get(object, "noise"), likelihood);
}

static ms_status read_transform(const ms_decoder *in, const json_t *object, ms_predictor *predictor)
{
    const json_t *transform = json_object_get(object, "left");
    if (!transform)
        return MODSEL_OK;
    ms_expr expr;
    MS_TRY(ms_decode_object(in, transform, "left", "tree|smearing"));
    MS_TRY(ms_decode_tree(in, transform, "tree", 0, true, &expr));
    MS_TRY(ms_decode_number(in, transform, "smearing", &predictor->smearing));
    if (ms_transform_make(in->task, expr, &predictor->transform) != MODSEL_OK)
        return ms_decode_fail(in, "left", "cannot be inverted");
    ms_transform_kind kind = predictor->transform.kind;
    if (predictor->smearing != 0 && kind != MS_TRANSFORM_LOG && kind != MS_TRANSFORM_ROOT)
        return ms_decode_fail(in, "smearing", "is not 0, but the left side is no log or root");
    return MODSEL_OK;
}

static ms_status read_softmax(const ms_decoder *in, const json_t *object, ms_predictor *predictor)
{
    if (predictor->count != predictor->basis.count * in->class_count)
        return ms_decode_fail(in, "values", "has %zu numbers for %zu columns and %zu classes",
                              predictor->count, predictor->basis.count, in->class_count);
    predictor->count = predictor->basis.count;
    predictor->class_count = in->class_count;
    if (!json_object_get(object, "absent"))
        return MODSEL_OK;
    size_t count;
    const double *places;
    bool *absent;
    MS_TRY(ms_decode_numbers(in, object, "absent", &count, &places));
    MS_ALLOC(in->task, in->arena, absent, in->class_count);
    for (size_t i = 0; i < count; i++) {
        if (count >= in->class_count || places[i] < 0 || places[i] >= (double)in->class_count ||
            places[i] != floor(places[i]))
            return ms_decode_fail(in, "absent", "must hold the places of only some of the classes");
        absent[(size_t)places[i]] = true;
    }
    predictor->absent = absent;
    return MODSEL_OK;
}

static ms_status read_single(const ms_decoder *in, const json_t *object, ms_predictor *predictor)
{
    MS_TRY(read_likelihood(in, object, &predictor->likelihood));
    const bool is_softmax = predictor->kind == MS_PREDICTOR_SOFTMAX;
    if (is_softmax != predictor->likelihood.family->is_categorical ||
        is_softmax != (in->class_count > 0))
        return ms_decode_fail(in, "kind", "does not go with the family, or with \"classes\"");
    MS_TRY(read_transform(in, object, predictor));
    if (predictor->kind == MS_PREDICTOR_FORMULA &&
        (json_object_get(object, "groups") || json_object_get(object, "factors")))
        return read_grouped(in, object, predictor);
    if (predictor->kind == MS_PREDICTOR_FORMULA)
        return ms_decode_tree(in, object, "tree", predictor->count, false, &predictor->expr);
    MS_TRY(read_basis(in, object, &predictor->basis));
    if (predictor->kind == MS_PREDICTOR_KERNEL)
        return read_kernel(in, json_object_get(object, "kernel"), predictor);
    if (is_softmax)
        return read_softmax(in, object, predictor);
    if (predictor->count != predictor->basis.count)
        return ms_decode_fail(in, "values", "has %zu numbers for %zu columns", predictor->count,
                              predictor->basis.count);
    return MODSEL_OK;
}

#define SINGLE_FIELDS "kind|values|family|link|noise|left|offset"

static ms_status read_kind_and_values(const ms_decoder *in, const json_t *object,
                                      ms_predictor *predictor)
{
    static const char *const FIELDS[] = {
        [MS_PREDICTOR_FORMULA] = SINGLE_FIELDS "|tree|factors|groups",
        [MS_PREDICTOR_LINEAR] = SINGLE_FIELDS "|columns|factors",
        [MS_PREDICTOR_KERNEL] = SINGLE_FIELDS "|columns|factors|kernel",
        [MS_PREDICTOR_MIXTURE] = "kind|values|members",
        [MS_PREDICTOR_SOFTMAX] = "kind|values|family|link|columns|factors|absent"};
    int kind;
    if (!json_is_object(object))
        return ms_decode_fail(in, "predictor", "is missing, or is not an object");
    MS_TRY(ms_decode_keyword(in, object, "kind", ms_saved_predictor_words, &kind));
    predictor->kind = (ms_predictor_kind)kind;
    MS_TRY(ms_decode_object(in, object, "predictor", FIELDS[kind]));
    return ms_decode_numbers(in, object, "values", &predictor->count, &predictor->values);
}

static ms_status read_members(const ms_decoder *in, const json_t *object, ms_predictor *mixture)
{
    const json_t *list;
    size_t count;
    MS_TRY(ms_decode_list(in, object, "members", &list, &count));
    if (count != mixture->count || !is_distribution(count, mixture->values))
        return ms_decode_fail(in, "values", "must give each member a share, and add up to 1");
    const ms_predictor **pointers;
    MS_ALLOC(in->task, in->arena, pointers, count);
    mixture->members = pointers;
    for (size_t i = 0; i < count; i++) {
        ms_predictor *member;
        MS_ALLOC(in->task, in->arena, member, 1);
        pointers[i] = member;
        MS_TRY(read_kind_and_values(in, json_array_get(list, i), member));
        if (member->kind == MS_PREDICTOR_MIXTURE)
            return ms_decode_fail(in, "members", "holds a mixture");
        MS_TRY(read_single(in, json_array_get(list, i), member));
    }
    mixture->likelihood = pointers[0]->likelihood;
    mixture->class_count = in->class_count;
    return MODSEL_OK;
}

static ms_status read_effects(const ms_decoder *in, const json_t *object, ms_saved_errors *errors)
{
    size_t count;
    MS_TRY(ms_decode_object(in, object, "effects", "columns|factors|triangle"));
    MS_TRY(read_basis(in, object, &errors->effects));
    MS_TRY(ms_decode_numbers(in, object, "triangle", &count, &errors->factor));
    const size_t columns = errors->effects.count;
    if (count == 0 || count != columns * (columns + 1) / 2)
        return ms_decode_fail(in, "triangle", "has %zu numbers for %zu columns", count, columns);
    return MODSEL_OK;
}

static ms_status read_errors(const ms_decoder *in, const json_t *object, ms_saved_model *model)
{
    const json_t *sigma = json_object_get(object, "sigma"),
                 *effects = json_object_get(object, "effects");
    ms_likelihood *likelihood = &model->predictor.likelihood;
    ms_saved_errors errors = {0};
    if (!sigma && !effects)
        return MODSEL_OK;
    if ((sigma && effects) || in->shared_family || !ms_likelihood_is_quadratic(likelihood))
        return ms_decode_fail(in, sigma ? "sigma" : "effects", "does not go with this model");
    MS_TRY(sigma ? ms_decode_tree(in, object, "sigma", 1, false, &errors.sigma)
                 : read_effects(in, effects, &errors));
    return ms_saved_errors_restore(in->task, &errors, in->arena, likelihood);
}

static ms_status read_uncertainty(const ms_decoder *in, const json_t *object, ms_saved_model *model)
{
    static const char *const UNITS[] = {"transformed", "response", NULL};
    ms_predictor *predictor = &model->predictor;
    if (predictor->kind != MS_PREDICTOR_FORMULA && predictor->kind != MS_PREDICTOR_LINEAR)
        return ms_decode_fail(in, "uncertainty", "does not go with this kind of predictor");
    MS_TRY(
        ms_decode_object(in, object, "uncertainty", "root|variance|dof|sigma_units|sigma|effects"));
    MS_TRY(read_errors(in, object, model));
    int units = 0;
    if (json_object_get(object, "sigma_units"))
        MS_TRY(ms_decode_keyword(in, object, "sigma_units", UNITS, &units));
    predictor->likelihood.propagates_sigma = units == 1;
    MS_TRY(ms_decode_matrix(in, object, "root", predictor->count, &predictor->root));
    MS_TRY(ms_decode_number(in, object, "variance", &predictor->variance));
    predictor->dof = INFINITY;
    if (json_object_get(object, "dof"))
        MS_TRY(ms_decode_number(in, object, "dof", &predictor->dof));
    if (predictor->variance < 0 || predictor->dof <= 0)
        return ms_decode_fail(in, "uncertainty", "has a negative variance, or no positive dof");
    return MODSEL_OK;
}

static ms_status read_flag(const ms_decoder *in, const json_t *object, const char *key, bool *flag)
{
    const json_t *value = json_object_get(object, key);
    *flag = json_is_true(value);
    return !value || json_is_boolean(value) ? MODSEL_OK
                                            : ms_decode_fail(in, key, "must be true or false");
}

/* This runs before the input's own name is known, so its tree can use only earlier inputs. */
static ms_status read_derivation(const ms_decoder *in, const json_t *object, ms_column *column)
{
    ms_derivation *derivation;
    MS_ALLOC(in->task, in->arena, derivation, 1);
    column->derivation = derivation;
    MS_TRY(ms_decode_tree(in, object, "tree", 0, false, &derivation->expr));
    if (json_object_get(object, "levels"))
        return ms_decode_fail(in, "levels", "does not go with a tree");
    MS_TRY(read_flag(in, object, "marks_gaps", &derivation->marks_gaps));
    if (derivation->marks_gaps &&
        (derivation->expr.count != 1 || derivation->expr.nodes[0].op != MS_OP_VARIABLE))
        return ms_decode_fail(in, "marks_gaps", "needs a tree that is one input");
    if (!json_object_get(object, "level"))
        return MODSEL_OK;
    const ms_node *nodes = derivation->expr.nodes;
    if (derivation->expr.count != 3 || nodes[0].op != MS_OP_VARIABLE || nodes[1].op != MS_OP_NUMBER)
        return ms_decode_fail(in, "level", "needs a tree that compares an input with a number");
    return ms_decode_text(in, object, "level", &derivation->level);
}

static ms_status read_input_kind(const ms_decoder *in, const json_t *object, ms_column *column)
{
    int kind = MS_KIND_NUMBER, order = -1;
    if (json_object_get(object, "kind"))
        MS_TRY(ms_decode_keyword(in, object, "kind", ms_saved_kind_words, &kind));
    if (json_object_get(object, "date_order"))
        MS_TRY(ms_decode_keyword(in, object, "date_order", ms_saved_order_words, &order));
    column->kind = (ms_column_kind)kind;
    column->date_order = (ms_date_order)(order + 1);
    if (column->date_order && !ms_kind_is_date(column->kind))
        return ms_decode_fail(in, "date_order", "is given for '%s', which is no date",
                              column->name);
    return MODSEL_OK;
}

static ms_status read_input(const ms_decoder *in, const json_t *object, size_t position,
                            ms_column *column)
{
    MS_TRY(
        ms_decode_object(in, object, "inputs",
                         "name|tree|level|levels|kind|date_order|fill|marks_gaps|skips_odd_cells"));
    MS_TRY(ms_decode_text(in, object, "name", &column->name));
    if (json_object_get(object, "tree"))
        MS_TRY(read_derivation(in, object, column));
    else if (json_object_get(object, "marks_gaps"))
        return ms_decode_fail(in, "marks_gaps", "needs a tree");
    MS_TRY(read_flag(in, object, "skips_odd_cells", &column->skips_odd_cells));
    column->is_imputed = json_object_get(object, "fill");
    if (column->is_imputed)
        MS_TRY(ms_decode_number(in, object, "fill", &column->fill));
    if (json_object_get(in->input_indices, column->name))
        return ms_decode_fail(in, "inputs", "has '%s' twice", column->name);
    MS_NEED(in->task, json_object_set_new(in->input_indices, column->name,
                                          json_integer((json_int_t)position)) == 0);
    if (!json_object_get(object, "levels"))
        return read_input_kind(in, object, column);
    MS_TRY(ms_decode_object(in, object, "inputs", "name|levels|fill"));
    MS_SCRATCH(scratch);
    ms_dictionary seen = {0};
    const json_t *list;
    const char **levels;
    MS_TRY(ms_decode_list(in, object, "levels", &list, &column->level_count));
    MS_ALLOC(in->task, in->arena, levels, column->level_count);
    for (size_t i = 0, word; i < column->level_count; i++) {
        if (!(levels[i] = json_string_value(json_array_get(list, i))))
            return ms_decode_fail(in, "levels", "of '%s' is not all text", column->name);
        if (in->shared_family && i > 0 && strcmp(levels[i - 1], levels[i]) >= 0)
            return ms_decode_fail(in, "levels", "of '%s' is not sorted text", column->name);
        MS_TRY(
            ms_dictionary_add(in->task, &scratch, &seen, levels[i], strlen(levels[i]), 0, &word));
        if (word != i)
            return ms_decode_fail(in, "levels", "of '%s' has '%s' twice", column->name, levels[i]);
    }
    if (column->is_imputed && !(column->fill >= 0 && column->fill < (double)column->level_count &&
                                column->fill == floor(column->fill)))
        return ms_decode_fail(in, "fill", "of '%s' is not the place of a level", column->name);
    column->levels = levels;
    return MODSEL_OK;
}

static ms_status read_role(const ms_decoder *in, const ms_saved_model *model, const char *key,
                           size_t *position)
{
    *position = MS_NO_COLUMN;
    if (!json_object_get(model->document, key))
        return MODSEL_OK;
    MS_TRY(ms_decode_input(in, model->document, key, position));
    return model->inputs.columns[*position].levels ? ms_decode_fail(in, key, "names a text input")
                                                   : MODSEL_OK;
}

static ms_status read_classes(ms_decoder *in, ms_saved_model *model)
{
    const json_t *list;
    const char **classes;
    MS_TRY(ms_decode_list(in, model->document, "classes", &list, &in->class_count));
    if (in->class_count < 2 || in->class_count > MS_MAX_CLASSES)
        return ms_decode_fail(in, "classes", "must hold from 2 to %d names", MS_MAX_CLASSES);
    if (model->success || json_object_get(model->document, "offset"))
        return ms_decode_fail(in, "classes", "does not go with a success or an offset");
    MS_ALLOC(in->task, in->arena, classes, in->class_count);
    for (size_t k = 0; k < in->class_count; k++)
        if (!(classes[k] = json_string_value(json_array_get(list, k))))
            return ms_decode_fail(in, "classes", "holds something other than text");
    model->classes = classes;
    return MODSEL_OK;
}

static ms_status read_model(ms_decoder *in, ms_saved_model *model)
{
    const json_t *root = model->document, *list;
    MS_TRY(ms_decode_object(in, root, MS_SAVED_FORMAT,
                            "format|version|about|response|success|family|offset|weights|sigma|"
                            "classes|inputs|predictor|uncertainty"));
    if (!in->shared_family && json_object_get(root, "family"))
        return ms_decode_fail(in, "family", "belongs to each predictor after version 1");
    MS_TRY(ms_decode_text(in, root, "response", &model->response));
    if (json_object_get(root, "success"))
        MS_TRY(ms_decode_text(in, root, "success", &model->success));
    if (json_object_get(root, "classes"))
        MS_TRY(read_classes(in, model));

    ms_table *inputs = &model->inputs;
    MS_TRY(ms_decode_list(in, root, "inputs", &list, &inputs->column_count));
    MS_ALLOC(in->task, in->arena, inputs->columns, inputs->column_count);
    for (size_t j = 0; j < inputs->column_count; j++)
        MS_TRY(read_input(in, json_array_get(list, j), j, &inputs->columns[j]));
    MS_TRY(read_role(in, model, "offset", &model->offset_input));
    MS_TRY(read_role(in, model, "weights", &model->weights_input));
    MS_TRY(read_role(in, model, "sigma", &model->sigma_input));

    const json_t *predictor = json_object_get(root, "predictor");
    const json_t *uncertainty = json_object_get(root, "uncertainty");
    MS_TRY(read_kind_and_values(in, predictor, &model->predictor));
    MS_TRY(model->predictor.kind == MS_PREDICTOR_MIXTURE
               ? read_members(in, predictor, &model->predictor)
               : read_single(in, predictor, &model->predictor));
    return uncertainty ? read_uncertainty(in, uncertainty, model) : MODSEL_OK;
}

ms_status ms_saved_decode(ms_task *task, const char *source, ms_saved_model *model)
{
    ms_decoder in = {.task = task, .source = source, .arena = &model->arena};
    const char *format = json_string_value(json_object_get(model->document, "format"));
    if (!format || strcmp(format, MS_SAVED_FORMAT) != 0)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "%s is %s a saved model; give a file that --save wrote", source,
                       format && strcmp(format, "modsel-result") == 0 ? "a result, not" : "not");
    double version;
    MS_TRY(ms_decode_number(&in, model->document, "version", &version));
    if (version > MS_SAVED_VERSION)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "%s has format version %g, from a newer modsel; this one (%s) reads up to "
                       "version %d, so upgrade it",
                       source, version, modsel_version(), MS_SAVED_VERSION);
    if (version == 1)
        MS_TRY(read_family(&in, model->document, &in.shared_family));
    else if (version != MS_SAVED_VERSION)
        return ms_decode_fail(&in, "version", "is %g, which never existed", version);
    MS_NEED(task, in.input_indices = json_object());
    ms_status status = read_model(&in, model);
    json_decref(in.input_indices);
    return status;
}
