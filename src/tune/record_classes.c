/* Records a penalised fit of a categorical response. The penalty is on each class's own
 * coefficients, but only their differences from the first class's are reported, as for a fit with
 * no penalty. */
#include "tune/record.h"

#include <math.h>

static bool is_absent(const ms_path_fit *of_class)
{
    return isinf(of_class->intercept);
}

/* Adds a class's coefficients, on the original scale, to a value for each column of the basis. */
static void add_class(const ms_regression *regression, const ms_path_fit *of_class, double sign,
                      double *values)
{
    double intercept = of_class->intercept;
    for (size_t i = 0; i < of_class->count; i++) {
        values[regression->intercept + of_class->columns[i]] += sign * of_class->values[i];
        intercept -= of_class->values[i] * regression->shifts[of_class->columns[i]];
    }
    if (regression->intercept)
        values[0] += sign * intercept;
}

/* Gives a column for each class, less that of the first that the training rows have. */
static ms_status find_contrasts(ms_task *task, const ms_regression *regression,
                                const ms_path_fit *solution, ms_arena *arena, ms_matrix *contrasts,
                                size_t *reference)
{
    MS_TRY(ms_matrix_new(task, arena, regression->intercept + regression->count,
                         regression->class_count, contrasts));
    for (*reference = 0; is_absent(&solution->classes[*reference]);)
        ++*reference;
    for (size_t k = *reference + 1; k < regression->class_count; k++) {
        if (is_absent(&solution->classes[k]))
            continue;
        add_class(regression, &solution->classes[k], 1, ms_matrix_column(*contrasts, k));
        add_class(regression, &solution->classes[*reference], -1, ms_matrix_column(*contrasts, k));
    }
    return MODSEL_OK;
}

const char *ms_record_class_name(const ms_tuning_set *set, size_t index, ms_arena *arena)
{
    const ms_data *data = set->request->data;
    return ms_arena_printf(arena, "%s:%s",
                           data->table->columns[data->response].levels[index / set->basis->count],
                           set->basis->columns[index % set->basis->count].name);
}

ms_status ms_record_class_coefficients(ms_task *task, const ms_regression *regression,
                                       const ms_path_fit *solution, ms_arena *arena,
                                       ms_path_point *point)
{
    MS_SCRATCH(scratch);
    ms_matrix contrasts;
    size_t reference, count = 0;
    uint32_t *listed;
    double *values;
    MS_TRY(find_contrasts(task, regression, solution, &scratch, &contrasts, &reference));
    MS_ALLOC(task, &scratch, listed, contrasts.rows * contrasts.columns);
    for (size_t k = reference + 1; k < contrasts.columns; k++)
        for (size_t j = 0; j < contrasts.rows && !is_absent(&solution->classes[k]); j++)
            if (j < regression->intercept || ms_matrix_column(contrasts, k)[j] != 0)
                listed[count++] = (uint32_t)(k * contrasts.rows + j);
    MS_ALLOC(task, arena, values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = contrasts.values[listed[i]];
    MS_NEED(task, point->columns = ms_arena_copy(arena, listed, count, sizeof *listed));
    point->coefficients = values;
    point->coefficient_count = count;
    return MODSEL_OK;
}

ms_status ms_record_class_predictor(ms_task *task, const ms_tuning_set *set,
                                    const ms_path_fit *solution, const ms_path_point *listed,
                                    ms_arena *arena, ms_predictor *predictor)
{
    MS_SCRATCH(scratch);
    size_t width = set->basis->count, class_count = set->regression->class_count, count = 0;
    size_t *slots; /* for each column of the basis, 1 + its place among those in use */
    ms_basis_column *columns;
    double *values;
    bool *absent;
    MS_ALLOC(task, &scratch, slots, width);
    MS_ALLOC(task, arena, columns, ms_min_size(width, listed->coefficient_count));
    for (size_t i = 0; i < listed->coefficient_count; i++)
        slots[listed->columns[i] % width] = 1;
    for (size_t j = 0; j < width; j++) {
        if (slots[j]) {
            columns[count] = set->basis->columns[j];
            slots[j] = ++count;
        }
    }
    MS_ALLOC(task, arena, values, count * class_count);
    MS_ALLOC(task, arena, absent, class_count);
    for (size_t i = 0; i < listed->coefficient_count; i++)
        values[listed->columns[i] / width * count + slots[listed->columns[i] % width] - 1] =
            listed->coefficients[i];
    for (size_t k = 0; k < class_count; k++)
        if ((absent[k] = is_absent(&solution->classes[k])))
            predictor->absent = absent;
    predictor->kind = MS_PREDICTOR_SOFTMAX;
    predictor->class_count = class_count;
    predictor->values = values;
    predictor->basis = *set->basis;
    predictor->basis.columns = columns;
    predictor->basis.count = predictor->count = count;
    return MODSEL_OK;
}
