/* The search over which parameters of a formula differ between groups. It lists every subset, so
 * its members do not depend on the rows. */
#include "search/searches.h"

#include "fit/learners.h"

#include <math.h>

typedef struct vary_search {
    ms_search base;
    const ms_member *members;
} vary_search;

static ms_status run(const ms_search *base, ms_task *task, const ms_request *request,
                     const ms_search_goal *goal, ms_arena *arena, ms_search_result *result)
{
    (void)task, (void)request, (void)arena;
    *result = (ms_search_result){.count = ms_varied_model_count(base->varied),
                                 .members = ((const vary_search *)base)->members,
                                 .lists_all = true,
                                 .ordered_by = goal->criterion,
                                 .log_weight_left_out = -INFINITY};
    return MODSEL_OK;
}

/* Importance is summed over terms, for which the parameters stand. */
static ms_status name_terms(ms_task *task, const ms_varied *varied, ms_arena *arena,
                            const ms_terms **result)
{
    ms_terms *terms;
    ms_term *items;
    MS_ALLOC(task, arena, terms, 1);
    MS_ALLOC(task, arena, items, varied->count);
    for (size_t j = 0; j < varied->count; j++)
        items[j].text = varied->names[j];
    *terms = (ms_terms){.count = varied->count, .items = items};
    *result = terms;
    return MODSEL_OK;
}

ms_status ms_vary_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                        ms_arena *arena, const ms_search **search)
{
    const ms_varied *varied = statement->varied;
    const size_t count = ms_varied_model_count(varied);
    vary_search *made;
    ms_member *members;
    MS_ALLOC(task, arena, made, 1);
    MS_ALLOC(task, arena, members, count);
    for (size_t m = 0; m < count; m++) {
        const ms_varied_model *model = &varied->models[m];
        members[m] = (ms_member){model->name, model->text, .size = (size_t)__builtin_popcountll(m),
                                 .is_fixed = true};
        const ms_statement own = {.formula = model->formula};
        MS_TRY(ms_formula_build(task, &own, data, arena, &members[m].learner));
    }
    made->base = (ms_search){.run = run,
                             .left = statement->formula->transform,
                             .size_limit = SIZE_MAX,
                             .varied = varied,
                             .full_model = members[count - 1].learner};
    made->members = members;
    *search = &made->base;
    return name_terms(task, varied, arena, &made->base.terms);
}
