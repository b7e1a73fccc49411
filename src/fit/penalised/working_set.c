#include "fit/penalised/working_set.h"

#include <math.h>
#include <string.h>

enum {
    MIN_CANDIDATES = 64, /* plus one for every four non-zero columns */
    COLUMNS_AT_ONCE = 12,
    /* The Hessian is explicit for up to twice as many columns as rows, within these limits. */
    MIN_EXPLICIT_SIZE = 256,
    MAX_EXPLICIT_SIZE = 4096
};

typedef struct position_list {
    size_t count;
    uint32_t *items;
} position_list;

ms_status ms_working_set_init(ms_task *task, const ms_problem *problem, ms_arena *arena,
                              ms_working_set *set)
{
    *set = (ms_working_set){.problem = problem};
    MS_ALLOC(task, arena, set->contains, problem->regression->count + 1);
    MS_ALLOC(task, arena, set->weights, problem->regression->design.row_count);
    return ms_quadratic_new(task, 0, 0, 0, &set->storage, &set->quadratic);
}

static void assign_column(ms_working_set *set, size_t position, uint32_t column)
{
    const ms_problem *problem = set->problem;
    ms_quadratic *quadratic = &set->quadratic;
    set->columns[position] = column;
    set->contains[column] = true;
    quadratic->factors[position] = problem->factors[column];
    ms_design_share(&quadratic->implicit.design, position, &problem->regression->design, column);
    quadratic->implicit.centres[position] = problem->centres[column];
    quadratic->implicit.scales[position] = problem->scales[column];
}

static ms_status grow(ms_task *task, ms_working_set *set, const ms_penalty *penalty, size_t size)
{
    const ms_problem *problem = set->problem;
    size_t max_explicit = ms_min_size(2 * problem->rows.count, MAX_EXPLICIT_SIZE);
    max_explicit = max_explicit < MIN_EXPLICIT_SIZE ? MIN_EXPLICIT_SIZE : max_explicit;
    bool is_explicit = size <= max_explicit;
    size_t capacity = size + size / 8 + MIN_CANDIDATES / 2;
    capacity = capacity > max_explicit ? max_explicit : capacity;
    capacity = !is_explicit || capacity > problem->kept + 1 ? problem->kept + 1 : capacity;

    /* A lasso's active columns are linearly independent, except for one that is replacing another,
     * provided that no step is shortened. */
    size_t max_active = problem->rows.count + 2;
    if (!penalty->kind->is_norm || !ms_likelihood_is_quadratic(&problem->regression->likelihood) ||
        max_active > capacity)
        max_active = capacity;

    MS_SCRATCH(old_storage);
    ms_arena_adopt(&old_storage, &set->storage);
    const ms_quadratic old = set->quadratic;
    const uint32_t *old_columns = set->columns;
    ms_quadratic *new = &set->quadratic;
    MS_TRY(ms_quadratic_new(task, capacity, max_active,
                            is_explicit ? 0 : problem->regression->design.row_count, &set->storage,
                            new));
    MS_ALLOC(task, &set->storage, set->columns, capacity);
    MS_TRY(ms_design_reserve(task, problem->regression->design.row_count, capacity, &set->storage,
                             &new->implicit.design));
    new->implicit.weights = set->weights;
    new->size = old.size;
    new->forbids_jumps = old.forbids_jumps;
    if (is_explicit) {
        new->root_ridge = old.root_ridge;
        new->active_count = old.active_count;
    }
    for (size_t k = 0; k < new->active_count; k++) {
        new->active[k] = old.active[k];
        memcpy(ms_matrix_column(new->root, k), ms_matrix_column(old.root, k),
               (k + 1) * sizeof(double));
    }
    for (size_t position = 0; position < old.size; position++) {
        assign_column(set, position, old_columns[position]);
        new->diagonal[position] = old.diagonal[position];
        if (is_explicit)
            memcpy(ms_matrix_column(new->hessian, position),
                   ms_matrix_column(old.hessian, position), old.size * sizeof(double));
    }
    return MODSEL_OK;
}

/* Computes the Hessian from the weighted moments of the set's columns. */
static ms_status fill_whole_hessian(ms_task *task, ms_working_set *set)
{
    MS_SCRATCH(scratch);
    ms_quadratic *quadratic = &set->quadratic;
    const ms_implicit_hessian *z = &quadratic->implicit;
    ms_moments moments;
    MS_TRY(ms_design_gram(task, &z->design, set->problem->regression->target.y, set->weights, 1,
                          &set->problem->rows, &scratch, &moments));
    double *distances = moments.means;
    ms_axpy(quadratic->size, -1, z->centres, distances);
    for (size_t j = 0; j < quadratic->size; j++) {
        const double *products = ms_matrix_column(moments.products, j);
        double *column = ms_matrix_column(quadratic->hessian, j);
        for (size_t i = 0; i <= j; i++)
            column[i] = (products[i] + moments.weight * distances[i] * distances[j]) /
                        (z->scales[i] * z->scales[j]);
        quadratic->diagonal[j] = column[j];
    }
    ms_matrix_mirror(ms_matrix_part(quadratic->hessian, 0, quadratic->size, 0, quadratic->size));
    return MODSEL_OK;
}

/* Computes the Hessian's rows and columns at these positions. */
static ms_status fill_hessian(ms_task *task, ms_working_set *set, position_list fresh)
{
    MS_SCRATCH(scratch);
    ms_quadratic *quadratic = &set->quadratic;
    const ms_implicit_hessian *z = &quadratic->implicit;
    const ms_regression *regression = set->problem->regression;
    size_t limit = fresh.count < COLUMNS_AT_ONCE ? fresh.count : COLUMNS_AT_ONCE;
    ms_matrix vectors;
    ms_matrix products;
    MS_TRY(ms_matrix_new(task, &scratch, regression->design.row_count, limit, &vectors));
    MS_TRY(ms_matrix_new(task, &scratch, quadratic->size, limit, &products));
    for (size_t first = 0; first < fresh.count; first += limit) {
        vectors.columns = products.columns = ms_min_size(fresh.count - first, limit);
        for (size_t k = 0; k < vectors.columns; k++) {
            size_t position = fresh.items[first + k];
            double *vector = ms_matrix_column(vectors, k);
            ms_design_gather(&z->design, position, ms_rows_all(regression->design.row_count),
                             z->centres[position], 1 / z->scales[position], vector);
            for (size_t i = 0; i < regression->design.row_count; i++)
                vector[i] *= set->weights[i];
        }
        ms_design_apply_transposed(&z->design, vectors, products);
        for (size_t k = 0; k < vectors.columns; k++) {
            size_t position = fresh.items[first + k];
            double sum = ms_design_column_dot(&regression->design, regression->count,
                                              ms_matrix_column(vectors, k));
            double *column = ms_matrix_column(quadratic->hessian, position);
            for (size_t other = 0; other < products.rows; other++)
                column[other] = (ms_matrix_column(products, k)[other] - z->centres[other] * sum) /
                                z->scales[other];
            quadratic->diagonal[position] = column[position];
        }
        MS_TRY(ms_task_poll(task));
    }
    /* The rows are filled a column at a time, since each column has its own cache lines. */
    for (size_t other = 0; other < quadratic->size; other++) {
        double *column = ms_matrix_column(quadratic->hessian, other);
        for (size_t k = 0; k < fresh.count; k++)
            column[fresh.items[k]] = ms_matrix_column(quadratic->hessian, fresh.items[k])[other];
    }
    return MODSEL_OK;
}

static void fill_diagonal(ms_working_set *set, position_list fresh)
{
    const ms_implicit_hessian *z = &set->quadratic.implicit;
    for (size_t k = 0; k < fresh.count; k++) {
        size_t position = fresh.items[k];
        double sums[2];
        ms_design_column_sums(&z->design, position, z->weights, z->centres[position], sums);
        set->quadratic.diagonal[position] = sums[1] / (z->scales[position] * z->scales[position]);
    }
}

/* The threshold is cached, as most columns share a factor and it may cost two pow() calls. */
typedef struct screening_rule {
    const ms_penalty *penalty;
    const ms_iterate *at;
    double fraction;
    double factor;
    double threshold;
} screening_rule;

/* The excess is non-negative for a column that belongs in the set. */
static double excess_of(screening_rule *rule, size_t column)
{
    if (rule->at->factors[column] != rule->factor) {
        rule->factor = rule->at->factors[column];
        rule->threshold =
            rule->fraction * ms_penalty_threshold(rule->penalty, rule->factor, rule->at->curvature);
    }
    return fabs(rule->at->scores[column]) - rule->threshold;
}

bool ms_working_set_misses_violator(const ms_working_set *set, const ms_penalty *penalty,
                                    const ms_iterate *at)
{
    screening_rule rule = {penalty, at, 1, NAN, NAN};
    for (size_t column = 0; column < at->count; column++)
        if (excess_of(&rule, column) > 0 && !set->contains[column])
            return true;
    return false;
}

typedef MS_LIST(struct ms_violator) violators;

/* Finds the zero coefficients that are closest to becoming non-zero, inside or outside the set. */
static ms_status find_candidates(ms_task *task, const ms_working_set *set, screening_rule rule,
                                 ms_rows columns, ms_arena *arena, violators *found)
{
    for (size_t c = 0; c < columns.count; c++) {
        const uint32_t column = (uint32_t)ms_rows_at(columns, c);
        double excess = excess_of(&rule, column);
        if (excess >= 0 && (rule.at->values[column] == 0 || !set->contains[column]) &&
            set->problem->scales[column] > 0)
            MS_PUSH(task, arena, found, ((struct ms_violator){excess, column}));
    }
    size_t limit = MIN_CANDIDATES + set->quadratic.active_count / 4;
    if (found->count > limit && rule.penalty->kind->selects && !isinf(rule.penalty->lambda)) {
        ms_violators_sort(found->items, found->count);
        found->count = limit;
    }
    return MODSEL_OK;
}

/* Finds the reusable positions, and removes the set's own columns from `entering`. */
static ms_status find_free_positions(ms_task *task, const ms_working_set *set, const ms_iterate *at,
                                     ms_arena *arena, violators *entering, position_list *reusable)
{
    const ms_quadratic *quadratic = &set->quadratic;
    bool *stays;
    MS_ALLOC(task, arena, stays, at->count);
    MS_ALLOC(task, arena, reusable->items, quadratic->size);
    for (size_t k = 0; k < quadratic->active_count; k++)
        stays[set->columns[quadratic->active[k]]] = true;
    size_t count = 0;
    for (size_t k = 0; k < entering->count; k++) {
        stays[entering->items[k].index] = true;
        if (!set->contains[entering->items[k].index])
            entering->items[count++] = entering->items[k];
    }
    entering->count = count;
    for (size_t position = 0; position < quadratic->size; position++)
        if (!stays[set->columns[position]] && at->values[set->columns[position]] == 0)
            reusable->items[reusable->count++] = (uint32_t)position;
    return MODSEL_OK;
}

ms_status ms_working_set_update(ms_task *task, ms_working_set *set, const ms_penalty *penalty,
                                const ms_iterate *at, ms_rows columns, double fraction)
{
    MS_SCRATCH(scratch);
    ms_quadratic *quadratic = &set->quadratic;
    violators entering = {0};
    position_list reusable = {0};
    MS_TRY(find_candidates(task, set, (screening_rule){penalty, at, fraction, NAN, NAN}, columns,
                           &scratch, &entering));
    MS_TRY(find_free_positions(task, set, at, &scratch, &entering, &reusable));
    size_t size =
        quadratic->size + (entering.count > reusable.count ? entering.count - reusable.count : 0);
    if (size > quadratic->capacity)
        MS_TRY(grow(task, set, penalty, size));

    position_list fresh = {entering.count, NULL};
    MS_ALLOC(task, &scratch, fresh.items, size);
    for (size_t k = 0; k < entering.count; k++) {
        fresh.items[k] = k < reusable.count ? reusable.items[k] : (uint32_t)quadratic->size++;
        if (k < reusable.count)
            set->contains[set->columns[fresh.items[k]]] = false;
        assign_column(set, fresh.items[k], entering.items[k].index);
    }
    if (set->reweighted) {
        for (fresh.count = 0; fresh.count < size; fresh.count++)
            fresh.items[fresh.count] = (uint32_t)fresh.count;
        quadratic->root_ridge = NAN;
        set->reweighted = false;
    }
    if (quadratic->hessian.values)
        return fresh.count == size ? fill_whole_hessian(task, set) : fill_hessian(task, set, fresh);
    fill_diagonal(set, fresh);
    return MODSEL_OK;
}

ms_status ms_working_set_step(ms_task *task, ms_working_set *set, const ms_penalty *penalty,
                              const ms_iterate *at, double decrease, double *values)
{
    ms_quadratic *quadratic = &set->quadratic;
    for (size_t position = 0; position < quadratic->size; position++) {
        quadratic->values[position] = at->values[set->columns[position]];
        quadratic->scores[position] = at->scores[set->columns[position]];
    }
    ms_iterate inside = *at;
    inside.count = quadratic->size;
    inside.values = quadratic->values;
    MS_TRY(
        ms_quadratic_solve(task, quadratic, penalty, ms_iterate_rounding_bound(&inside), decrease));
    for (size_t position = 0; position < quadratic->size; position++)
        values[set->columns[position]] = quadratic->values[position];
    return MODSEL_OK;
}
