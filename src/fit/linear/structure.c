/* Measures the complexity of a terms model as that of the equivalent expression tree. */
#include "fit/linear/terms_fit.h"

#include "base/random.h"

#include <stdlib.h>

typedef struct node_counter {
    const ms_terms_fit *f;
    ms_structure structure;
    MS_LIST(uint64_t) variables; /* a column's index, or a hash for a derived variable */
} node_counter;

static void count_node(node_counter *c, ms_op op, double number)
{
    c->structure.nodes++;
    c->structure.operators |= ms_op_bit(op);
    if (op == MS_OP_NUMBER)
        c->structure.number_cost += ms_number_cost(number);
}

static ms_status count_piece(node_counter *c, const ms_piece *piece)
{
    if (piece->kind != MS_PIECE_VALUE && piece->kind != MS_PIECE_POWER) {
        double key[] = {piece->kind, piece->degree, piece->level};
        count_node(c, MS_OP_VARIABLE, 0);
        MS_PUSH(c->f->task, c->f->scratch, &c->variables,
                ms_hash((uintptr_t)piece->value.nodes, key, sizeof key));
        return MODSEL_OK;
    }
    for (size_t i = 0; i < piece->value.count; i++) {
        const ms_node *node = &piece->value.nodes[i];
        count_node(c, node->op, node->value);
        if (node->op == MS_OP_VARIABLE)
            MS_PUSH(c->f->task, c->f->scratch, &c->variables, node->index);
    }
    if (piece->degree > 1) {
        count_node(c, MS_OP_NUMBER, piece->degree);
        count_node(c, MS_OP_POW, 0);
    }
    return MODSEL_OK;
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

ms_status ms_terms_fit_structure(const ms_terms_fit *f, ms_structure *structure)
{
    node_counter c = {.f = f};
    if (f->all.count == 0)
        count_node(&c, MS_OP_NUMBER, 0);
    for (size_t j = 0; j < f->all.count; j++) {
        const ms_declaration *declaration = f->declarations ? f->declarations[j] : NULL;
        if (declaration && declaration->fixed)
            count_node(&c, MS_OP_NUMBER, declaration->start);
        else
            count_node(&c, MS_OP_PARAMETER, 0);
        for (size_t p = 0; p < f->all.columns[j].piece_count; p++) {
            MS_TRY(count_piece(&c, &f->all.columns[j].pieces[p]));
            count_node(&c, MS_OP_MUL, 0);
        }
        if (j > 0)
            count_node(&c, MS_OP_ADD, 0);
    }
    uint64_t *keys = c.variables.items;
    if (c.variables.count > 1)
        qsort(keys, c.variables.count, sizeof *keys, compare_keys);
    for (size_t i = 0; i < c.variables.count; i++)
        c.structure.variables += i == 0 || keys[i] != keys[i - 1];
    *structure = c.structure;
    return MODSEL_OK;
}
