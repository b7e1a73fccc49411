#include "search/formulas/redundancy.h"

/* Known closure properties of the set of curves T that a subtree spans, for a constant c. */
typedef struct closure {
    bool is_parameter;     /* it is one parameter */
    bool shifts;           /* the set contains T + c */
    bool scales;           /* the set contains c T */
    bool powers;           /* the set contains |T|^c */
    bool removable_addend; /* deleting one of its parameters only adds a constant to each curve */
    bool removable_factor; /* deleting one only multiplies each curve by a constant */
    bool redundant;
} closure;

static closure of_unary(ms_op op, closure a)
{
    closure result = {.redundant = a.is_parameter};
    switch (op) {
    case MS_OP_NEG:
        return a.is_parameter ? result : a;
    case MS_OP_INV:
    case MS_OP_CUBE:
    case MS_OP_CBRT:
        result.scales = a.scales;
        result.removable_factor = a.removable_factor;
        break;
    case MS_OP_ABS:
    case MS_OP_SQUARE:
    case MS_OP_SQRTABS:
        result.removable_factor = a.removable_factor;
        break;
    case MS_OP_EXP:
        result.removable_factor = a.removable_addend;
        result.powers = a.scales;
        break;
    case MS_OP_LOG:
    case MS_OP_LOG2:
    case MS_OP_LOG10:
    case MS_OP_LOGABS:
        result.shifts = a.scales;
        break;
    default:
        break;
    }
    return result;
}

/* Deleting the parameter of `a - T` would leave -T, which is a tree only where T scales. */
static closure of_sum(ms_op op, closure a, closure b)
{
    bool left_removable = a.removable_addend || (a.is_parameter && (op == MS_OP_ADD || b.scales));
    bool right_removable = b.removable_addend || b.is_parameter;
    return (closure){.shifts = a.shifts || b.shifts,
                     .scales = a.scales && b.scales,
                     .removable_addend = left_removable || right_removable,
                     .redundant = (left_removable && b.shifts) || (right_removable && a.shifts)};
}

static closure of_product(ms_op op, closure a, closure b)
{
    bool left_removable = a.removable_factor || (a.is_parameter && op == MS_OP_MUL);
    bool right_removable = b.removable_factor || b.is_parameter;
    return (closure){.shifts = (a.shifts && b.is_parameter) ||
                               (a.is_parameter && b.shifts && op == MS_OP_MUL),
                     .scales = a.scales || b.scales,
                     .removable_factor = left_removable || right_removable,
                     .redundant = (left_removable && b.scales) || (right_removable && a.scales)};
}

static closure of_binary(ms_op op, closure a, closure b)
{
    if (a.is_parameter && b.is_parameter)
        return (closure){.redundant = true};
    if (op == MS_OP_ADD || op == MS_OP_SUB)
        return of_sum(op, a, b);
    if (op == MS_OP_MUL || op == MS_OP_DIV)
        return of_product(op, a, b);
    if (op == MS_OP_POWABS)
        return (closure){.powers = b.scales,
                         .removable_factor = (a.removable_factor && b.is_parameter) ||
                                             (a.is_parameter && b.removable_addend),
                         .redundant = a.powers && b.is_parameter};
    return (closure){.scales = op == MS_OP_AQ && a.scales};
}

bool ms_tree_is_redundant(const ms_tree *tree)
{
    closure stack[MS_TREE_MAX_PARAMETERS] = {0};
    size_t depth = 0;
    for (size_t i = 0; i < tree->size; i++) {
        ms_op op = ms_tree_op(tree, i);
        int arity = ms_op_arity(op);
        bool is_parameter = op == MS_OP_PARAMETER;
        depth -= (size_t)arity;
        closure *top = &stack[depth++];
        if (arity == 0)
            *top = (closure){
                .is_parameter = is_parameter, .shifts = is_parameter, .scales = is_parameter};
        else
            *top = arity == 1 ? of_unary(op, top[0]) : of_binary(op, top[0], top[1]);
        if (top->redundant)
            return true;
    }
    return false;
}
