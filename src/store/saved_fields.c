#include "store/saved_fields.h"

#include "base/spelling.h"
#include "expr/parse.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

ms_status ms_decode_fail(const ms_decoder *in, const char *key, const char *format, ...)
{
    char cause[MS_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    ms_fail(in->task, MODSEL_ERROR_DATA, "%s is damaged: \"%s\" %s; save the model again",
            in->source, key, cause);
    return MODSEL_ERROR_DATA;
}

ms_status ms_decode_object(const ms_decoder *in, const json_t *object, const char *key,
                           const char *allowed)
{
    if (!json_is_object(object))
        return ms_decode_fail(in, key, "is missing, or is not an object");
    json_t *fields = (json_t *)object; /* jansson's iterators change nothing, but lack the const */
    for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at))
        if (!ms_keyword_position(allowed, json_object_iter_key(at)))
            return ms_decode_fail(in, key, "has the unknown field \"%s\"",
                                  json_object_iter_key(at));
    return MODSEL_OK;
}

ms_status ms_decode_text(const ms_decoder *in, const json_t *object, const char *key,
                         const char **text)
{
    *text = json_string_value(json_object_get(object, key));
    return *text ? MODSEL_OK : ms_decode_fail(in, key, "is missing, or is not text");
}

ms_status ms_decode_keyword(const ms_decoder *in, const json_t *object, const char *key,
                            const char *const *words, int *position)
{
    const char *text;
    MS_TRY(ms_decode_text(in, object, key, &text));
    for (*position = 0; words[*position]; ++*position)
        if (strcmp(text, words[*position]) == 0)
            return MODSEL_OK;
    return ms_decode_fail(in, key, "has the unknown value \"%s\"", text);
}

ms_status ms_decode_number(const ms_decoder *in, const json_t *object, const char *key,
                           double *value)
{
    const json_t *field = json_object_get(object, key);
    *value = json_number_value(field);
    return json_is_number(field) ? MODSEL_OK
                                 : ms_decode_fail(in, key, "is missing, or is not a number");
}

ms_status ms_decode_index(const ms_decoder *in, const json_t *object, const char *key, size_t bound,
                          size_t *index)
{
    double value;
    MS_TRY(ms_decode_number(in, object, key, &value));
    if (value < 0 || value >= (double)bound || value != floor(value))
        return ms_decode_fail(in, key, "is %g, not a whole number below %zu", value, bound);
    *index = (size_t)value;
    return MODSEL_OK;
}

ms_status ms_decode_input(const ms_decoder *in, const json_t *object, const char *key,
                          size_t *position)
{
    const char *name;
    MS_TRY(ms_decode_text(in, object, key, &name));
    const json_t *found = json_object_get(in->input_indices, name);
    *position = (size_t)json_integer_value(found);
    return found ? MODSEL_OK
                 : ms_decode_fail(in, key, "names '%s', which is not among the inputs", name);
}

ms_status ms_decode_list(const ms_decoder *in, const json_t *object, const char *key,
                         const json_t **list, size_t *count)
{
    *list = json_object_get(object, key);
    *count = json_array_size(*list);
    return json_is_array(*list) ? MODSEL_OK
                                : ms_decode_fail(in, key, "is missing, or is not a list");
}

static ms_status copy_numbers(const ms_decoder *in, const json_t *list, const char *key,
                              double *values, size_t stride)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!json_is_number(json_array_get(list, i)))
            return ms_decode_fail(in, key, "holds something that is not a number");
        values[i * stride] = json_number_value(json_array_get(list, i));
    }
    return MODSEL_OK;
}

ms_status ms_decode_numbers(const ms_decoder *in, const json_t *object, const char *key,
                            size_t *count, const double **values)
{
    const json_t *list;
    double *copy;
    MS_TRY(ms_decode_list(in, object, key, &list, count));
    MS_ALLOC(in->task, in->arena, copy, *count);
    *values = copy;
    return copy_numbers(in, list, key, copy, 1);
}

ms_status ms_decode_matrix(const ms_decoder *in, const json_t *object, const char *key, size_t rows,
                           ms_matrix *matrix)
{
    const json_t *list;
    size_t count;
    MS_TRY(ms_decode_list(in, object, key, &list, &count));
    if (count != rows)
        return ms_decode_fail(in, key, "has %zu rows, not %zu", count, rows);
    /* The shape is checked first, so that memory is bounded by the size of the file. */
    size_t columns = json_array_size(json_array_get(list, 0));
    for (size_t i = 0; i < rows; i++)
        if (!json_is_array(json_array_get(list, i)) ||
            json_array_size(json_array_get(list, i)) != columns)
            return ms_decode_fail(in, key, "has rows that are not lists of one length");
    MS_TRY(ms_matrix_new(in->task, in->arena, rows, columns, matrix));
    for (size_t i = 0; i < rows && columns > 0; i++)
        MS_TRY(copy_numbers(in, json_array_get(list, i), key, matrix->values + i, matrix->stride));
    return MODSEL_OK;
}

static ms_status read_node(const ms_decoder *in, const json_t *item, const char *key,
                           size_t parameter_count, bool is_transform, ms_node *node)
{
    const char *word = json_string_value(item);
    size_t index = 0;
    if (json_is_number(item)) {
        *node = (ms_node){.op = MS_OP_NUMBER, .value = json_number_value(item)};
    } else if (word && is_transform && strcmp(word, "response") == 0) {
        node->op = MS_OP_VARIABLE;
    } else if (word) {
        node->op = ms_op_find(word);
        if (node->op == MS_OP_COUNT || (ms_op_arity(node->op) == 0 && node->op != MS_OP_PI))
            return ms_decode_fail(in, key, "has the unknown operator \"%s\"", word);
    } else if (is_transform || json_object_size(item) != 1) {
        return ms_decode_fail(in, key, "holds something that is not a node of a tree");
    } else if (json_object_get(item, "parameter")) {
        node->op = MS_OP_PARAMETER;
        MS_TRY(ms_decode_index(in, item, "parameter", parameter_count, &index));
    } else {
        node->op = MS_OP_VARIABLE;
        MS_TRY(ms_decode_input(in, item, "input", &index));
    }
    node->index = (uint32_t)index;
    return MODSEL_OK;
}

ms_status ms_decode_tree(const ms_decoder *in, const json_t *object, const char *key,
                         size_t parameter_count, bool is_transform, ms_expr *expr)
{
    const json_t *list;
    ms_node *nodes;
    size_t count, depth = 0;
    MS_TRY(ms_decode_list(in, object, key, &list, &count));
    if (count > MS_MAX_NODES)
        return ms_decode_fail(in, key, "has more than %d nodes", MS_MAX_NODES);
    MS_ALLOC(in->task, in->arena, nodes, count);
    for (size_t i = 0; i < count; i++) {
        MS_TRY(
            read_node(in, json_array_get(list, i), key, parameter_count, is_transform, &nodes[i]));
        size_t arity = (size_t)ms_op_arity(nodes[i].op);
        if (depth < arity)
            return ms_decode_fail(in, key, "has an operator that lacks an operand");
        if ((i > 0 && nodes[i - 1].op == MS_OP_PAIR) != ms_op_takes_pair(nodes[i].op) ||
            (nodes[i].op == MS_OP_PAIR && i + 1 == count))
            return ms_decode_fail(
                in, key,
                "must have \"pair\" before each function of three arguments, and nowhere else");
        depth = depth + 1 - arity;
    }
    *expr = (ms_expr){nodes, count};
    return depth == 1 ? MODSEL_OK : ms_decode_fail(in, key, "is not one tree");
}
