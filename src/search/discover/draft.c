#include "search/discover/draft.h"

static ms_draft leaf(ms_node node)
{
    return (ms_draft){1, {node}};
}

static ms_draft concatenate(const ms_expr *parts, size_t count)
{
    ms_draft draft = {0};
    uint32_t parameters = 0;
    for (size_t p = 0; p < count; p++) {
        if (draft.size + parts[p].count > MS_DRAFT_MAX_SIZE)
            return (ms_draft){0};
        for (size_t i = 0; i < parts[p].count; i++) {
            ms_node node = parts[p].nodes[i];
            if (node.op == MS_OP_PARAMETER)
                node.index = parameters++;
            draft.nodes[draft.size++] = node;
        }
    }
    return draft;
}

ms_draft ms_draft_variable(size_t variable)
{
    return leaf((ms_node){.op = MS_OP_VARIABLE, .index = (uint32_t)variable});
}

ms_draft ms_draft_parameter(double value)
{
    return leaf((ms_node){.op = MS_OP_PARAMETER, .value = value});
}

ms_draft ms_draft_number(double value)
{
    return leaf((ms_node){.op = MS_OP_NUMBER, .value = value});
}

ms_draft ms_draft_unary(ms_op op, ms_draft operand)
{
    if (operand.size == 0 || operand.size == MS_DRAFT_MAX_SIZE)
        return (ms_draft){0};
    operand.nodes[operand.size++] = (ms_node){.op = op};
    return operand;
}

ms_draft ms_draft_binary(ms_op op, ms_draft left, ms_draft right)
{
    const ms_node root = {.op = op};
    const ms_expr parts[] = {ms_draft_expr(&left), ms_draft_expr(&right), {&root, 1}};
    return left.size && right.size ? concatenate(parts, MS_COUNT_OF(parts)) : (ms_draft){0};
}

ms_draft ms_draft_of(ms_expr expr, const double *values)
{
    ms_draft draft = concatenate(&expr, 1);
    for (size_t i = 0; values && i < draft.size; i++)
        if (expr.nodes[i].op == MS_OP_PARAMETER)
            draft.nodes[i].value = values[expr.nodes[i].index];
    return draft;
}

ms_draft ms_draft_replace(const ms_draft *draft, size_t root, ms_draft subtree)
{
    if (draft->size == 0 || subtree.size == 0)
        return (ms_draft){0};
    size_t first = root + 1 - ms_expr_subtree(ms_draft_expr(draft), root).count;
    const ms_expr parts[] = {{draft->nodes, first},
                             ms_draft_expr(&subtree),
                             {draft->nodes + root + 1, draft->size - root - 1}};
    return concatenate(parts, MS_COUNT_OF(parts));
}

size_t ms_draft_values(const ms_draft *draft, double *values)
{
    size_t count = 0;
    for (size_t i = 0; i < draft->size; i++) {
        if (draft->nodes[i].op != MS_OP_PARAMETER)
            continue;
        if (values)
            values[count] = draft->nodes[i].value;
        count++;
    }
    return count;
}

void ms_draft_set_values(ms_draft *draft, const double *values)
{
    for (size_t i = 0; i < draft->size; i++)
        if (draft->nodes[i].op == MS_OP_PARAMETER)
            draft->nodes[i].value = values[draft->nodes[i].index];
}
