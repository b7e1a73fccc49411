#include "search/formulas/plan.h"

#include "language/statement.h"
#include "score/criteria.h"

const ms_criterion *ms_search_ordering(const ms_search_goal *goal, const ms_data *data)
{
    const ms_criterion *wanted = goal->criterion;
    if (!wanted || (wanted->needs & ~(unsigned)MS_NEEDS_VARIANCE) || wanted->scale == MS_SCALE_LOSS)
        return &ms_criterion_mdl;
    bool lacks_scale = !data->likelihood.family->is_quadratic || goal->mixed_transforms;
    bool lacks_variance = (wanted->needs & MS_NEEDS_VARIANCE) && !(goal->reference_variance > 0);
    return (wanted->needs_one_scale && lacks_scale) || lacks_variance ? &ms_criterion_mdl : wanted;
}

static ms_status refuse_operator(ms_task *task, const ms_statement *statement, const char *word)
{
    MS_TEXT(known);
    for (ms_op op = MS_OP_NEG; op < MS_OP_PAIR; op++)
        ms_text_printf(&known, " %s", ms_op_name(op));
    return ms_fail(task, MODSEL_ERROR_MODEL, "%s: ops has no operator '%s'; choose from:%s",
                   statement->kind->name, word, ms_text_string(&known));
}

ms_status ms_search_operators(ms_task *task, const ms_statement *statement, const ms_op *defaults,
                              size_t default_count, ms_op_set *operators)
{
    const ms_argument *listed = ms_argument_find(statement, "ops");
    size_t count = listed ? listed->count : default_count;
    if (count == 0)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s: ops is empty; list some operators, as in ops=[add, mul]",
                       statement->kind->name);
    for (size_t i = 0; i < count; i++) {
        ms_op op = listed ? ms_op_find(listed->items[i]) : defaults[i];
        if (listed && (op < MS_OP_NEG || op >= MS_OP_PAIR))
            return refuse_operator(task, statement, listed->items[i]);
        *operators |= ms_op_bit(op);
    }
    return MODSEL_OK;
}
