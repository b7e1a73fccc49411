/* The path of a response with three or more classes, by proximal Newton steps (Lee, Sun & Saunders
 * 2014). A step moves all the classes at once, since cycling through them converges slowly where
 * two classes overlap and a third is far from both. */
#include "fit/penalised/path.h"
#include "fit/penalised/quadratic.h"
#include "fit/penalised/softmax_loss.h"
#include "numeric/step_halving.h"

#include <float.h>
#include <string.h>

/* The working set takes each coefficient whose score reaches this fraction of the threshold, so
 * that it serves for several lambdas. */
static const double SCREENING_FRACTION = 0.8;
/* A step that leaves more than this fraction of the gap is taken to have a stale Hessian. */
static const double SLOW_GAP_RATIO = 0.4;
/* One cell of the Hessian for one row, as a fraction of the time that the gradient takes for one
 * coefficient. Products of large matrices are several times as fast as those of vectors. */
static const double HESSIAN_CELL_COST = 0.05;
/* A relative increase in the objective below this is rounding error. */
static const double OBJECTIVE_ROUNDING = 1e-13;

/* A sparse penalty admits this many at once, and one more for every two that are non-zero. */
enum { MIN_CANDIDATES = 64 };

typedef struct path {
    ms_softmax_loss loss;
    ms_path_cursor cursor;
    ms_iterate at;
    /* For each coefficient. */
    double *values, *scores, *factors;
    double *anchor, *step; /* the last step, and where it began */
    bool *is_working;
    struct ms_violator *candidates;

    uint32_t *working; /* the coefficient at each position in the quadratic */
    ms_quadratic quadratic;
    ms_arena storage;       /* of the quadratic */
    double steps_left;      /* before the Hessian is computed again */
    double *largest_scores; /* for each column, over the classes */
} path;

static void free_path(path *p)
{
    ms_arena_free(&p->storage);
}

static ms_status list_classes(ms_task *task, const path *p, ms_arena *arena, ms_path_fit **classes)
{
    MS_ALLOC(task, arena, *classes, p->loss.class_count);
    for (size_t k = 0; k < p->loss.class_count; k++) {
        const double *values = p->values + k * p->loss.width;
        double intercept = p->loss.frequencies[k] > 0 ? values[p->loss.width - 1] : -INFINITY;
        MS_TRY(
            ms_problem_solution(task, p->loss.problem, values, intercept, arena, &(*classes)[k]));
    }
    return MODSEL_OK;
}

static ms_status evaluate(ms_task *task, path *p)
{
    MS_SCRATCH(scratch);
    ms_path_fit *classes;
    MS_TRY(list_classes(task, p, &scratch, &classes));
    return ms_softmax_loss_evaluate(task, &p->loss, classes, &p->at);
}

static ms_status start_path(ms_task *task, const ms_problem *problem, ms_arena *arena, path *p)
{
    MS_TRY(ms_softmax_loss_init(task, problem, arena, &p->loss));
    size_t width = p->loss.width, count = p->loss.class_count * width;
    double **vectors[] = {&p->values, &p->scores, &p->factors, &p->anchor, &p->step};
    for (size_t i = 0; i < MS_COUNT_OF(vectors); i++)
        MS_ALLOC(task, arena, *vectors[i], count);
    MS_ALLOC(task, arena, p->is_working, count);
    MS_ALLOC(task, arena, p->candidates, count);
    MS_ALLOC(task, arena, p->working, count);
    MS_ALLOC(task, arena, p->largest_scores, width);
    for (size_t k = 0; k < p->loss.class_count; k++) {
        memcpy(p->factors + k * width, problem->factors, width * sizeof *p->factors);
        double odds = p->loss.frequencies[k] / p->loss.frequencies[p->loss.reference];
        if (problem->regression->intercept && odds > 0)
            p->values[(k + 1) * width - 1] = log(odds);
    }
    p->at = (ms_iterate){count, p->values, p->factors, .scores = p->scores};
    MS_TRY(evaluate(task, p));
    ms_softmax_loss_scores(&p->loss, p->scores);
    p->at.null_loss = fmax(p->at.loss, DBL_EPSILON); /* it is 0 if the rows have one class */
    p->at.null_curvature = p->at.curvature;
    return MODSEL_OK;
}

/* Adding one number to a column's coefficient in every class changes no probability. Where no
 * penalty settles that number, the reference class's coefficient stays at 0. */
static bool may_move(const path *p, size_t c, double fraction)
{
    const ms_penalty *penalty = &p->cursor.penalty;
    size_t k = c / p->loss.width;
    if (p->loss.problem->scales[c % p->loss.width] == 0 || p->loss.frequencies[k] == 0)
        return false;
    if (p->factors[c] == 0 || penalty->lambda == 0)
        return k != p->loss.reference;
    return p->values[c] != 0 ||
           fabs(p->scores[c]) > fraction * ms_penalty_threshold(penalty, p->factors[c], 1);
}

static void subtract_reference_class(path *p)
{
    size_t width = p->loss.width;
    for (size_t c = p->at.count; c-- > 0;)
        if (p->loss.frequencies[c / width] > 0)
            p->values[c] -= p->values[p->loss.reference * width + c % width];
}

static bool misses_violator(const path *p)
{
    for (size_t c = 0; c < p->at.count; c++)
        if (!p->is_working[c] && may_move(p, c, 1))
            return true;
    return false;
}

static void choose_working_set(path *p)
{
    const ms_penalty *penalty = &p->cursor.penalty;
    bool is_sparse = penalty->kind->selects && penalty->lambda > 0;
    size_t count = 0, kept = 0;
    for (uint32_t c = 0; c < p->at.count; c++) {
        p->is_working[c] = may_move(p, c, SCREENING_FRACTION);
        if (p->is_working[c] && is_sparse && p->values[c] == 0 && p->factors[c] > 0)
            p->candidates[count++] = (struct ms_violator){fabs(p->scores[c]) / p->factors[c], c};
        else
            kept += p->is_working[c];
    }
    ms_violators_sort(p->candidates, count);
    for (size_t i = MIN_CANDIDATES + kept / 2; i < count; i++)
        p->is_working[p->candidates[i].index] = false;
}

/* Chooses the working set afresh, and computes its Hessian. That is kept until the steps taken with
 * it have cost as much as it did. */
static ms_status renew_quadratic(ms_task *task, path *p)
{
    choose_working_set(p);
    size_t size = 0;
    for (uint32_t c = 0; c < p->at.count; c++)
        if (p->is_working[c])
            p->working[size++] = c;
    MS_TRY(ms_softmax_check_size(task, size));
    if (size > p->quadratic.capacity || size == 0) {
        ms_arena_free(&p->storage);
        MS_TRY(ms_quadratic_new(task, size, size, 0, &p->storage, &p->quadratic));
    }
    p->quadratic.size = size;
    p->quadratic.root_ridge = NAN;
    p->steps_left = HESSIAN_CELL_COST * (double)(size * size) / (double)p->at.count;
    return ms_softmax_loss_hessian(task, &p->loss, p->working,
                                   ms_matrix_part(p->quadratic.hessian, 0, size, 0, size));
}

static double objective(const path *p)
{
    double sum = p->at.loss;
    for (size_t c = 0; c < p->at.count; c++)
        sum += ms_penalty_value(&p->cursor.penalty, p->factors[c], p->values[c]);
    return sum;
}

static ms_status take_step(ms_task *task, path *p)
{
    ms_quadratic *quadratic = &p->quadratic;
    for (size_t position = 0; position < quadratic->size; position++) {
        size_t c = p->working[position];
        quadratic->factors[position] = p->factors[c];
        quadratic->values[position] = p->values[c];
        quadratic->scores[position] = p->scores[c];
    }
    MS_TRY(ms_active_set_solve(task, quadratic, &p->cursor.penalty,
                               ms_iterate_rounding_bound(&p->at)));
    memcpy(p->anchor, p->values, p->at.count * sizeof *p->anchor);
    memset(p->step, 0, p->at.count * sizeof *p->step);
    for (size_t position = 0; position < quadratic->size; position++) {
        size_t c = p->working[position];
        p->step[c] = quadratic->values[position] - p->values[c];
    }
    double ceiling = objective(p) + OBJECTIVE_ROUNDING * p->at.null_loss;
    bool accepted = false;
    int halvings = 0;
    while (!accepted && ms_halved_step(halvings++, p->at.count, p->anchor, p->step, p->values)) {
        MS_TRY(evaluate(task, p));
        accepted = objective(p) <= ceiling;
    }
    if (!accepted) {
        memcpy(p->values, p->anchor, p->at.count * sizeof *p->values);
        MS_TRY(evaluate(task, p));
    }
    ms_softmax_loss_scores(&p->loss, p->scores);
    /* After a shortened step the quadratic's active set is not that of the coefficients. */
    p->steps_left = halvings > 1 ? 0 : p->steps_left - 1;
    p->cursor.iterations++;
    return MODSEL_OK;
}

/* Iterates at the cursor's lambda, and gives the final gap relative to the null loss. */
static ms_status converge(ms_task *task, path *p, double *gap)
{
    if (p->cursor.penalty.lambda == 0) {
        subtract_reference_class(p);
        p->steps_left = 0;
    }
    double last_gap = INFINITY;
    for (;;) {
        *gap = ms_penalty_gap(&p->cursor.penalty, &p->at) / p->at.null_loss;
        if (ms_path_cursor_should_advance(&p->cursor, *gap))
            return MODSEL_OK;
        if (p->steps_left <= 0 || *gap > SLOW_GAP_RATIO * last_gap || misses_violator(p))
            MS_TRY(renew_quadratic(task, p));
        MS_TRY(take_step(task, p));
        last_gap = *gap;
    }
}

static ms_status record(ms_task *task, const path *p, ms_arena *arena, ms_path_fit *solution)
{
    solution->deviance = 2 * p->at.loss * p->loss.problem->weight;
    for (size_t j = 0; j + 1 < p->loss.width; j++) {
        bool is_used = false;
        for (size_t c = j; c < p->at.count; c += p->loss.width)
            is_used |= p->values[c] != 0;
        solution->count += is_used;
    }
    return list_classes(task, p, arena, &solution->classes);
}

static void find_largest_scores(path *p)
{
    memset(p->largest_scores, 0, p->loss.width * sizeof *p->largest_scores);
    for (size_t c = 0; c < p->at.count; c++) {
        double *largest = &p->largest_scores[c % p->loss.width];
        *largest = fmax(*largest, fabs(p->scores[c]));
    }
}

ms_status ms_softmax_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid,
                                const ms_problem *problem, ms_arena *arena, ms_path_fit *solutions,
                                ms_path_start *start)
{
    MS_SCRATCH(scratch);
    path p __attribute__((cleanup(free_path))) = {.cursor =
                                                      ms_path_cursor_start(problem, penalty, grid)};
    MS_TRY(start_path(task, problem, &scratch, &p));
    while (p.cursor.index < grid.count) {
        double gap;
        MS_TRY(converge(task, &p, &gap));
        ms_path_fit *solution = ms_path_cursor_claim(&p.cursor, gap, solutions);
        if (solution)
            MS_TRY(record(task, &p, arena, solution));
        if (isinf(p.cursor.penalty.lambda))
            find_largest_scores(&p);
        MS_TRY(ms_path_cursor_move(task, &p.cursor, problem,
                                   &(ms_path_start){p.largest_scores, p.at.curvature}));
    }
    if (start) {
        memcpy(start->scores, p.largest_scores, problem->regression->count * sizeof *start->scores);
        start->curvature = p.at.curvature;
    }
    return MODSEL_OK;
}
