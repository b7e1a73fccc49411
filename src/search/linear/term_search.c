#include "search/linear/term_search.h"

#include "expr/print.h"
#include "fit/learners.h"

#include <strings.h>

enum { DEFAULT_KEEP = 20, MAX_INTERACTIONS = 20000 }; /* finding margins is quadratic */

static ms_status find_margins(ms_term_search *search, ms_task *task, ms_arena *arena)
{
    const ms_terms *terms = search->base.terms;
    MS_ALLOC(task, arena, search->margins, terms->count);
    for (size_t t = 0, interactions = 0; t < terms->count; t++) {
        const ms_term *term = &terms->items[t];
        if (term->atom_count > 1 && ++interactions > MAX_INTERACTIONS)
            return ms_fail(task, MODSEL_ERROR_LIMIT,
                           "%s takes at most %d interactions; cross fewer columns, or use lasso",
                           search->kind, MAX_INTERACTIONS);
        for (uint32_t m = 0; terms->items[m].atom_count < term->atom_count; m++)
            if (ms_term_within(&terms->items[m], SIZE_MAX, term))
                MS_PUSH(task, arena, &search->margins[t], m);
        search->has_margins |= search->margins[t].count > 0;
    }
    return MODSEL_OK;
}

static size_t factor_count(const ms_term *term)
{
    size_t count = 0;
    for (size_t a = 0; a < term->atom_count; a++)
        count += term->atoms[a].kind == MS_ATOM_FACTOR;
    return count;
}

/* In x:z + x:f, R's contrast coding drops a level of f as if x were present. Adding x:z then
 * removes a column, so the models are not nested and no bound holds. */
static ms_status check_coding(const ms_term_search *search, ms_task *task, size_t t, size_t atom)
{
    const ms_term *terms = search->base.terms->items, *term = &terms[t];
    const ms_term_list *margins = &search->margins[t];
    for (size_t m = 0; m < margins->count; m++)
        if (ms_term_within(term, atom, &terms[margins->items[m]]))
            return MODSEL_OK;
    size_t numeric = term->atom_count - factor_count(term);
    for (const ms_term *other = terms; other < term; other++)
        if (ms_term_within(term, atom, other) && other->atom_count - factor_count(other) > numeric)
            return ms_fail(task, MODSEL_ERROR_MODEL,
                           "%s: the columns of %s would depend on whether %s is in the model; add "
                           "their main effects, as * does",
                           search->kind, term->text, other->text);
    return MODSEL_OK;
}

static ms_status read_keep(ms_term_search *search, ms_task *task, const ms_statement *statement)
{
    const ms_argument *keep = ms_argument_find(statement, "keep");
    search->keep = DEFAULT_KEEP;
    if (!keep || keep->count != 1 || strcasecmp(keep->items[0], "all") != 0)
        return ms_argument_count(task, statement, "keep", 1, MS_MAX_MEMBERS, &search->keep);
    search->keep = SIZE_MAX;
    return MODSEL_OK;
}

static ms_status read_always(ms_term_search *search, ms_task *task, const ms_statement *statement,
                             ms_arena *arena)
{
    const size_t count = statement->terms->count;
    MS_ALLOC(task, arena, search->forced, count);
    MS_TRY(ms_argument_terms(task, statement, "always", search->forced));
    for (size_t t = 0; t < count; t++)
        for (size_t m = 0; search->forced[t] && m < search->margins[t].count; m++)
            search->forced[search->margins[t].items[m]] = true;
    for (uint32_t t = 0; t < count; t++)
        if (search->forced[t])
            MS_PUSH(task, arena, &search->forced_terms, t);
    return MODSEL_OK;
}

ms_status ms_term_search_init(ms_term_search *search, ms_task *task, const ms_statement *statement,
                              ms_arena *arena)
{
    const ms_terms *terms = statement->terms;
    *search = (ms_term_search){.base = {.left = terms->transform, .terms = terms},
                               .kind = statement->kind->name,
                               .max_terms = terms->count};
    MS_TRY(ms_terms_learner_new(task, terms, arena, &search->base.full_model));
    MS_TRY(find_margins(search, task, arena));
    for (size_t t = 0; t < terms->count; t++)
        for (size_t a = 0; terms->items[t].atom_count > 1 && a < terms->items[t].atom_count; a++)
            if (terms->items[t].atoms[a].kind == MS_ATOM_FACTOR)
                MS_TRY(check_coding(search, task, t, a));
    MS_TRY(read_keep(search, task, statement));
    MS_TRY(read_always(search, task, statement, arena));
    search->base.min_size = search->forced_terms.count;
    MS_TRY(ms_argument_count(task, statement, "max", 0, MS_MAX_TERMS, &search->max_terms));
    if (search->max_terms > terms->count)
        search->max_terms = terms->count;
    search->base.size_limit = search->max_terms < terms->count ? search->max_terms : SIZE_MAX;
    if (search->max_terms < search->forced_terms.count)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s: max counts all terms, and `always` already brings in %zu", search->kind,
                       search->forced_terms.count);
    return MODSEL_OK;
}

bool ms_term_search_supports(const ms_term_search *search, const bool *present, size_t term)
{
    for (size_t m = 0; m < search->margins[term].count; m++)
        if (!present[search->margins[term].items[m]])
            return false;
    return true;
}

ms_status ms_term_search_learner(const ms_term_search *search, ms_task *task, ms_term_list subset,
                                 ms_arena *arena, const ms_learner **learner)
{
    const ms_terms *all = search->base.terms;
    ms_terms *terms;
    ms_term *items;
    MS_ALLOC(task, arena, terms, 1);
    MS_ALLOC(task, arena, items, subset.count);
    for (size_t i = 0; i < subset.count; i++)
        items[i] = all->items[subset.items[i]];
    *terms = (ms_terms){.transform = all->transform,
                        .intercept = all->intercept,
                        .count = subset.count,
                        .items = items};
    return ms_terms_learner_new(task, terms, arena, learner);
}

ms_status ms_term_search_member(const ms_term_search *search, ms_task *task, const ms_data *data,
                                ms_term_list subset, ms_arena *arena, ms_member *member)
{
    const ms_terms *all = search->base.terms;
    *member = (ms_member){.size = subset.count};
    MS_TEXT(name);
    for (size_t i = 0; i < subset.count; i++) {
        ms_text_add(&name, i > 0 ? " + " : "");
        ms_text_add(&name, all->items[subset.items[i]].text);
    }
    if (subset.count == 0)
        ms_text_add(&name, all->intercept ? "1" : "0");
    MS_TRY(ms_text_keep(&name, task, arena, &member->name));

    const ms_node response = {.op = MS_OP_VARIABLE, .index = (uint32_t)data->response};
    MS_TEXT(text);
    ms_expr_print(all->transform.expr.count ? all->transform.expr : (ms_expr){&response, 1},
                  &(ms_print_style){.notation = MS_NOTATION_MODSEL, .table = data->table}, &text);
    ms_text_add(&text, all->intercept || subset.count == 0 ? " ~ " : " ~ 0 + ");
    ms_text_add(&text, member->name);
    MS_TRY(ms_text_keep(&text, task, arena, &member->text));
    return ms_term_search_learner(search, task, subset, arena, &member->learner);
}

int ms_term_list_compare(ms_term_list a, ms_term_list b)
{
    if (a.count != b.count)
        return a.count < b.count ? -1 : 1;
    for (size_t i = 0; i < a.count; i++)
        if (a.items[i] != b.items[i])
            return a.items[i] < b.items[i] ? -1 : 1;
    return 0;
}

/* Insertion sort suffices, since the lists are short or nearly sorted. */
void ms_term_list_sort(ms_term_list list)
{
    for (size_t i = 1; i < list.count; i++) {
        uint32_t item = list.items[i];
        size_t position = i;
        for (; position > 0 && list.items[position - 1] > item; position--)
            list.items[position] = list.items[position - 1];
        list.items[position] = item;
    }
}
