#include "language/repeat.h"

#include "expr/copy_marks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct name_use {
    uint32_t repeat; /* the last one that holds the name, from 1; or 0 */
    bool outside;    /* it also appears outside every repeat */
    bool in_several;
    bool own;                        /* each copy has a parameter of its own */
    uint32_t renamed[MS_MAX_COPIES]; /* 1 + its index among the new names, for each copy */
} name_use;

typedef struct expander {
    const ms_parse_context *r;
    const ms_lexer *lexer;
    const ms_parse_tree *tree;
    const ms_where *where;
    name_use *uses;
    uint32_t *repeat_at; /* for each node, the repeat that holds it, from 1; or 0 */
    ms_parse_tree expanded;
    ms_where declared;
} expander;

static void find_uses(expander *e)
{
    const ms_expr expr = {e->tree->nodes.items, e->tree->nodes.count};
    for (size_t root = 0; root < expr.count; root++) {
        const uint32_t repeat = ms_node_copy(expr.nodes[root]);
        for (size_t k = repeat ? ms_expr_subtree(expr, root).count : 0; k > 0; k--)
            e->repeat_at[root + 1 - k] = repeat;
    }
    for (size_t i = 0; i < expr.count; i++) {
        if (expr.nodes[i].op != MS_OP_VARIABLE)
            continue;
        name_use *use = &e->uses[expr.nodes[i].index];
        const uint32_t repeat = e->repeat_at[i];
        use->outside |= !repeat;
        use->in_several |= repeat && use->repeat && use->repeat != repeat;
        use->repeat = repeat ? repeat : use->repeat;
    }
}

static size_t find_name(const ms_parse_tree *tree, const char *text, size_t length)
{
    for (size_t i = 0; i < tree->names.count; i++)
        if (strncmp(tree->names.items[i].text, text, length) == 0 &&
            !tree->names.items[i].text[length])
            return i;
    return SIZE_MAX;
}

static ms_status mark_shared(expander *e, const ms_parsed_repeat *repeat)
{
    for (size_t k = 0; k < repeat->shared.count; k++) {
        const ms_symbol *shared = &repeat->shared.items[k];
        const size_t i = find_name(e->tree, shared->text, strlen(shared->text));
        if (i == SIZE_MAX || !e->uses[i].repeat || e->tree->names.items[i].binding.op)
            return ms_fail_at(e->r->task, e->lexer->text, shared->position,
                              "shared lists parameters of the repeated expression, and '%s' is not "
                              "one",
                              shared->text);
        e->uses[i].outside = true;
    }
    return MODSEL_OK;
}

static ms_status find_own_parameters(expander *e)
{
    const ms_parse_tree *tree = e->tree;
    for (size_t k = 0; k < tree->repeats.count; k++)
        MS_TRY(mark_shared(e, &tree->repeats.items[k]));
    for (size_t i = 0; i < tree->names.count; i++) {
        ms_symbol *name = &tree->names.items[i];
        name_use *use = &e->uses[i];
        if (use->outside || name->binding.op || name->quoted || strcmp(name->text, "sigma2") == 0)
            continue;
        if (!ms_where_find(e->where, name->text)) {
            MS_TRY(ms_bind_ambiguous_constant(e->r, e->lexer, tree, name));
            if (name->binding.op)
                continue;
            MS_TRY(ms_reject_misspelling(e->r, e->lexer, tree, name));
        }
        if (use->in_several)
            return ms_fail_at(e->r->task, e->lexer->text, name->position,
                              "%s is in more than one repeat; rename it in one, or list it in "
                              "shared=[%s]",
                              name->text, name->text);
        use->own = true;
    }
    for (size_t k = 0; k < tree->repeats.count; k++) {
        bool any = false;
        for (size_t i = 0; i < tree->names.count; i++)
            any |= e->uses[i].own && e->uses[i].repeat == k + 1;
        if (!any)
            return ms_fail_at(e->r->task, e->lexer->text, tree->repeats.items[k].position,
                              MS_COPIES_ARE_EQUAL);
    }
    return MODSEL_OK;
}

/* Copies are numbered from 1 through all the repeats of the formula. */
static uint32_t copy_number(const ms_parse_tree *tree, uint32_t repeat, uint32_t copy)
{
    for (uint32_t k = 1; k < repeat; k++)
        copy += tree->repeats.items[k - 1].count;
    return copy + 1;
}

/* What `where` says of A[2] overrides what it says of A. */
static ms_status declare_copy(expander *e, size_t index, uint32_t copy, ms_symbol *name)
{
    ms_task *task = e->r->task;
    const ms_where_item *all = ms_where_find(e->where, name->text);
    MS_NEED(task, name->text = ms_arena_printf(e->r->scratch, "%s[%u]", name->text, copy + 1));
    const ms_where_item *one = ms_where_find(e->where, name->text);
    ms_declaration d = all ? all->declaration : ms_declaration_default(NULL);
    if (one) {
        const ms_declaration *own = &one->declaration;
        d.lower = isfinite(own->lower) ? own->lower : d.lower;
        d.upper = isfinite(own->upper) ? own->upper : d.upper;
        d.start = isnan(own->start) ? d.start : own->start;
        d.prior = own->prior.kind == MS_PRIOR_NONE ? d.prior : own->prior;
        d.fixed = own->fixed;
        if (d.lower >= d.upper || d.start < d.lower || d.start > d.upper)
            return ms_fail_at(task, e->lexer->text, one->position,
                              "what `where` says of %s contradicts what it says of %s", name->text,
                              e->tree->names.items[index].text);
    }
    d.name = name->text;
    const uint32_t repeat = e->uses[index].repeat;
    d.place = (ms_copy_place){repeat, copy_number(e->tree, repeat, copy), (uint32_t)index};
    MS_PUSH(task, e->r->scratch, &e->declared, ((ms_where_item){d, name->position}));
    return MODSEL_OK;
}

static ms_status emit(expander *e, ms_node node, uint32_t copy)
{
    ms_task *task = e->r->task;
    if (e->expanded.nodes.count == MS_MAX_NODES)
        return ms_fail(task, MODSEL_ERROR_LIMIT,
                       "a formula may have at most %d nodes, with its copies", MS_MAX_NODES);
    if (node.op == MS_OP_VARIABLE) {
        name_use *use = &e->uses[node.index];
        uint32_t *renamed = &use->renamed[use->own ? copy : 0];
        if (!*renamed) {
            ms_symbol name = e->tree->names.items[node.index];
            if (e->expanded.names.count == MS_MAX_NAMES)
                return ms_fail(task, MODSEL_ERROR_LIMIT,
                               "a formula may have at most %d names, with its copies",
                               MS_MAX_NAMES);
            if (use->own)
                MS_TRY(declare_copy(e, node.index, copy, &name));
            MS_PUSH(task, e->r->scratch, &e->expanded.names, name);
            *renamed = (uint32_t)e->expanded.names.count;
        }
        node.index = *renamed - 1;
    } else if (ms_node_copy(node)) {
        node.index = copy_number(e->tree, node.index, copy);
    }
    MS_PUSH(task, e->r->scratch, &e->expanded.nodes, node);
    return MODSEL_OK;
}

static ms_status emit_nodes(expander *e)
{
    const ms_expr expr = {e->tree->nodes.items, e->tree->nodes.count};
    for (size_t i = 0; i < expr.count; i++) {
        MS_TRY(emit(e, expr.nodes[i], 0));
        const uint32_t repeat = ms_node_copy(expr.nodes[i]);
        for (uint32_t copy = 1; repeat && copy < e->tree->repeats.items[repeat - 1].count; copy++) {
            const ms_expr body = ms_expr_subtree(expr, i);
            for (size_t k = 0; k < body.count; k++)
                MS_TRY(emit(e, body.nodes[k], copy));
            MS_TRY(emit(e, (ms_node){.op = MS_OP_ADD}, 0));
        }
    }
    return MODSEL_OK;
}

/* A clause on a copy beyond the count is no error, since a range of counts shares one `where`. */
static ms_status keep_other_clauses(expander *e)
{
    const ms_parse_context *r = e->r;
    for (size_t w = 0; w < e->where->count; w++) {
        const ms_where_item *item = &e->where->items[w];
        const char *name = item->declaration.name;
        const size_t length = strcspn(name, "["), i = find_name(e->tree, name, length);
        const bool own = i != SIZE_MAX && e->uses[i].own;
        if (own && (!name[length] || ms_where_find(&e->declared, name)))
            continue;
        char *end = NULL;
        const long copy = own ? strtol(name + length + 1, &end, 10) : 0;
        if (own && copy > (long)e->tree->repeats.items[e->uses[i].repeat - 1].count &&
            strcmp(end, "]") == 0)
            MS_TRY(ms_warn(r->task, r->arena, &r->statement->notes, "no_such_copy",
                           "`where` names %s, which has no effect on a model with fewer copies",
                           name));
        else
            MS_PUSH(r->task, r->scratch, &e->declared, *item);
    }
    return MODSEL_OK;
}

ms_status ms_expand_repeats(const ms_parse_context *r, const ms_lexer *lexer, ms_parse_tree *tree,
                            ms_where *where)
{
    if (tree->repeats.count == 0)
        return MODSEL_OK;
    expander e = {r, lexer, tree, .where = where};
    MS_ALLOC(r->task, r->scratch, e.uses, tree->names.count);
    MS_ALLOC(r->task, r->scratch, e.repeat_at, tree->nodes.count);
    find_uses(&e);
    MS_TRY(find_own_parameters(&e));
    MS_TRY(emit_nodes(&e));
    MS_TRY(keep_other_clauses(&e));
    *tree = e.expanded;
    *where = e.declared;
    return MODSEL_OK;
}
