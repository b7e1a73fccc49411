#include "fit/penalised/working_set.h"

#include "numeric/columns.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_CANDIDATES = 64, /* it wants so many, and one for every four non-zero columns */
    COLUMNS_AT_ONCE = 12,
    /* A Hessian is held for twice as many columns as there are rows, within these limits. */
    ALWAYS_HELD = 256,
    MOST_HELD = 4096
};

typedef struct places {
    size_t count;
    uint32_t *items;
} places;

ms_status ms_working_set_init(ms_task *task, const ms_problem *problem, ms_arena *arena,
                              ms_working_set *set)
{
    *set = (ms_working_set){.problem = problem};
    MS_ALLOC(task, arena, set->holds, problem->design->count + 1);
    MS_ALLOC(task, arena, set->weights, problem->design->rows);
    return ms_quadratic_new(task, 0, 0, 0, &set->storage, &set->quadratic);
}

void ms_working_set_free(ms_working_set *set)
{
    ms_arena_free(&set->storage);
}

void ms_working_set_reweight(ms_working_set *set, const double *weights)
{
    memcpy(set->weights, weights, set->problem->design->rows * sizeof *weights);
    set->reweighted = true;
}

static void seat(ms_working_set *set, size_t place, uint32_t column)
{
    const ms_problem *problem = set->problem;
    ms_quadratic *quadratic = &set->quadratic;
    set->columns[place] = column;
    set->holds[column] = true;
    quadratic->factors[place] = problem->factors[column];
    quadratic->implicit.columns[place] = problem->design->columns[column];
    quadratic->implicit.centres[place] = problem->centres[column];
    quadratic->implicit.scales[place] = problem->scales[column];
}

static size_t largest_hessian(const ms_problem *problem)
{
    size_t size = 2 * problem->rows.count;
    return size < ALWAYS_HELD ? ALWAYS_HELD : size > MOST_HELD ? MOST_HELD : size;
}

static ms_status grow(ms_task *task, ms_working_set *set, const ms_penalty *penalty, size_t size)
{
    const ms_problem *problem = set->problem;
    size_t most_held = largest_hessian(problem);
    bool held = size <= most_held;
    size_t capacity = size + size / 8 + FEWEST_CANDIDATES / 2;
    capacity = capacity > most_held ? most_held : capacity;
    capacity = !held || capacity > problem->kept + 1 ? problem->kept + 1 : capacity;

    /* A lasso's active columns are independent, but for one that is pushing out another, so long as
     * no step is cut short. */
    size_t most_active = problem->rows.count + 2;
    if (!ms_penalty_is_lasso(penalty) || !ms_regression_is_least_squares(problem->design) ||
        most_active > capacity)
        most_active = capacity;

    MS_SCRATCH(old_storage);
    ms_arena_adopt(&old_storage, &set->storage);
    const ms_quadratic old = set->quadratic;
    const uint32_t *old_columns = set->columns;
    ms_quadratic *new = &set->quadratic;
    MS_TRY(ms_quadratic_new(task, capacity, most_active, held ? 0 : problem->design->rows,
                            &set->storage, new));
    MS_ALLOC(task, &set->storage, set->columns, capacity);
    new->implicit.weights = set->weights;
    new->size = old.size;
    new->forbids_jumps = old.forbids_jumps;
    if (held) {
        new->root_ridge = old.root_ridge;
        new->active_count = old.active_count;
    }
    for (size_t k = 0; k < new->active_count; k++) {
        new->active[k] = old.active[k];
        memcpy(ms_matrix_column(new->root, k), ms_matrix_column(old.root, k),
               (k + 1) * sizeof(double));
    }
    for (size_t place = 0; place < old.size; place++) {
        seat(set, place, old_columns[place]);
        new->diagonal[place] = old.diagonal[place];
        if (held)
            memcpy(ms_matrix_column(new->hessian, place), ms_matrix_column(old.hessian, place),
                   old.size * sizeof(double));
    }
    return MODSEL_OK;
}

/* From the moments of the set's columns, under its weights. */
static ms_status fill_whole_hessian(ms_task *task, ms_working_set *set)
{
    MS_SCRATCH(scratch);
    ms_quadratic *quadratic = &set->quadratic;
    const ms_implicit_hessian *z = &quadratic->implicit;
    ms_regression design = *set->problem->design;
    ms_moments moments;
    design.count = quadratic->size;
    design.columns = z->columns;
    design.weights = set->weights;
    MS_TRY(ms_moments_measure(task, &design, 1, &set->problem->rows, &scratch, &moments));
    double *distances = moments.means;
    ms_axpy(design.count, -1, z->centres, distances);
    for (size_t j = 0; j < design.count; j++) {
        const double *products = ms_matrix_column(moments.products, j);
        double *column = ms_matrix_column(quadratic->hessian, j);
        for (size_t i = 0; i <= j; i++)
            column[i] = (products[i] + moments.weight * distances[i] * distances[j]) /
                        (z->scales[i] * z->scales[j]);
        quadratic->diagonal[j] = column[j];
    }
    ms_matrix_mirror(ms_matrix_part(quadratic->hessian, 0, design.count, 0, design.count));
    return MODSEL_OK;
}

/* Its rows and columns at these places. */
static ms_status fill_hessian(ms_task *task, ms_working_set *set, places fresh)
{
    MS_SCRATCH(scratch);
    ms_quadratic *quadratic = &set->quadratic;
    const ms_implicit_hessian *z = &quadratic->implicit;
    const ms_regression *design = set->problem->design;
    size_t most = fresh.count < COLUMNS_AT_ONCE ? fresh.count : COLUMNS_AT_ONCE;
    ms_matrix vectors;
    ms_matrix products;
    MS_TRY(ms_matrix_new(task, &scratch, design->rows, most, &vectors));
    MS_TRY(ms_matrix_new(task, &scratch, quadratic->size, most, &products));
    for (size_t first = 0; first < fresh.count; first += most) {
        vectors.columns = products.columns =
            fresh.count - first < most ? fresh.count - first : most;
        for (size_t k = 0; k < vectors.columns; k++) {
            size_t place = fresh.items[first + k];
            double *vector = ms_matrix_column(vectors, k);
            ms_gather_scaled(z->columns[place], ms_rows_all(design->rows), z->centres[place],
                             1 / z->scales[place], vector);
            for (size_t i = 0; i < design->rows; i++)
                vector[i] *= set->weights[i];
        }
        ms_columns_cross(z->columns, vectors, products);
        for (size_t k = 0; k < vectors.columns; k++) {
            size_t place = fresh.items[first + k];
            double sum =
                ms_dot(design->rows, design->columns[design->count], ms_matrix_column(vectors, k));
            double *column = ms_matrix_column(quadratic->hessian, place);
            for (size_t other = 0; other < products.rows; other++)
                ms_matrix_column(quadratic->hessian, other)[place] = column[other] =
                    (ms_matrix_column(products, k)[other] - z->centres[other] * sum) /
                    z->scales[other];
            quadratic->diagonal[place] = column[place];
        }
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

static void fill_diagonal(ms_working_set *set, places fresh)
{
    const ms_implicit_hessian *z = &set->quadratic.implicit;
    for (size_t k = 0; k < fresh.count; k++) {
        size_t place = fresh.items[k];
        double sums[2];
        ms_column_spread(z->rows, z->columns[place], z->weights, z->centres[place], sums);
        set->quadratic.diagonal[place] = sums[1] / (z->scales[place] * z->scales[place]);
    }
}

/* Most columns share one factor, and a threshold may cost two powers. */
typedef struct screen {
    const ms_penalty *penalty;
    const ms_iterate *at;
    double share;
    double factor;
    double threshold;
} screen;

/* Not negative for a column that should be in the set. */
static double excess_of(screen *by, size_t column)
{
    if (by->at->factors[column] != by->factor) {
        by->factor = by->at->factors[column];
        by->threshold =
            by->share * ms_penalty_threshold(by->penalty, by->factor, by->at->curvature);
    }
    return fabs(by->at->pulls[column]) - by->threshold;
}

bool ms_working_set_is_short(const ms_working_set *set, const ms_penalty *penalty,
                             const ms_iterate *at)
{
    screen by = {penalty, at, 1, NAN, NAN};
    for (size_t column = 0; column < at->count; column++)
        if (excess_of(&by, column) > 0 && !set->holds[column])
            return true;
    return false;
}

typedef struct entrants {
    struct ms_entrant *items;
    size_t count;
    size_t capacity;
} entrants;

/* The columns at 0 that are nearest to leaving it, whether or not the set holds them. */
static ms_status find_candidates(ms_task *task, const ms_working_set *set, screen by,
                                 ms_arena *arena, entrants *found)
{
    for (uint32_t column = 0; column < by.at->count; column++) {
        double excess = excess_of(&by, column);
        if (excess >= 0 && (by.at->values[column] == 0 || !set->holds[column]) &&
            set->problem->scales[column] > 0)
            MS_PUSH(task, arena, found, ((struct ms_entrant){excess, column}));
    }
    size_t most = FEWEST_CANDIDATES + set->quadratic.active_count / 4;
    if (found->count > most && ms_penalty_selects(by.penalty) && !isinf(by.penalty->lambda)) {
        ms_entrants_sort(found->items, found->count);
        found->count = most;
    }
    return MODSEL_OK;
}

/* Finds the places that newcomers may take over, and leaves only newcomers in `wanted`. */
static ms_status find_vacancies(ms_task *task, const ms_working_set *set, const ms_iterate *at,
                                ms_arena *arena, entrants *wanted, places *vacant)
{
    const ms_quadratic *quadratic = &set->quadratic;
    bool *stays;
    MS_ALLOC(task, arena, stays, at->count);
    MS_ALLOC(task, arena, vacant->items, quadratic->size);
    for (size_t k = 0; k < quadratic->active_count; k++)
        stays[set->columns[quadratic->active[k]]] = true;
    size_t count = 0;
    for (size_t k = 0; k < wanted->count; k++) {
        stays[wanted->items[k].index] = true;
        if (!set->holds[wanted->items[k].index])
            wanted->items[count++] = wanted->items[k];
    }
    wanted->count = count;
    for (size_t place = 0; place < quadratic->size; place++)
        if (!stays[set->columns[place]] && at->values[set->columns[place]] == 0)
            vacant->items[vacant->count++] = (uint32_t)place;
    return MODSEL_OK;
}

ms_status ms_working_set_update(ms_task *task, ms_working_set *set, const ms_penalty *penalty,
                                const ms_iterate *at, double share)
{
    MS_SCRATCH(scratch);
    ms_quadratic *quadratic = &set->quadratic;
    entrants wanted = {0};
    places vacant = {0};
    MS_TRY(find_candidates(task, set, (screen){penalty, at, share, NAN, NAN}, &scratch, &wanted));
    MS_TRY(find_vacancies(task, set, at, &scratch, &wanted, &vacant));
    size_t size = quadratic->size + (wanted.count > vacant.count ? wanted.count - vacant.count : 0);
    if (size > quadratic->capacity)
        MS_TRY(grow(task, set, penalty, size));

    places fresh = {wanted.count, NULL};
    MS_ALLOC(task, &scratch, fresh.items, size);
    for (size_t k = 0; k < wanted.count; k++) {
        fresh.items[k] = k < vacant.count ? vacant.items[k] : (uint32_t)quadratic->size++;
        if (k < vacant.count)
            set->holds[set->columns[fresh.items[k]]] = false;
        seat(set, fresh.items[k], wanted.items[k].index);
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
                              const ms_iterate *at, double fall, double *values)
{
    ms_quadratic *quadratic = &set->quadratic;
    for (size_t place = 0; place < quadratic->size; place++) {
        quadratic->values[place] = at->values[set->columns[place]];
        quadratic->pulls[place] = at->pulls[set->columns[place]];
    }
    ms_iterate inside = *at;
    inside.count = quadratic->size;
    inside.values = quadratic->values;
    MS_TRY(ms_quadratic_solve(task, quadratic, penalty, ms_iterate_noise(&inside), fall));
    for (size_t place = 0; place < quadratic->size; place++)
        values[set->columns[place]] = quadratic->values[place];
    return MODSEL_OK;
}
