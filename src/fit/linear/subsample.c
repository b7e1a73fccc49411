#include "fit/linear/subsample.h"

enum {
    RUN = 8, /* consecutive rows, which share a cache line */
    MIN_ROWS = 512,
    MIN_ROWS_PER_COLUMN = 40
};

static size_t sample_size(const ms_design *design)
{
    return design->row_count / MS_SUBSAMPLE_RATIO / RUN * RUN;
}

bool ms_subsample_helps(const ms_linear_problem *problem)
{
    const ms_likelihood *likelihood = &problem->target->data->likelihood;
    const ms_design *design = problem->design;
    const size_t rows = sample_size(design);
    return ms_likelihood_is_canonical(likelihood) && likelihood->family->is_discrete &&
           !problem->lower && !problem->barrier && !problem->fits_noise &&
           ms_design_is_stored(design) && !ms_design_has_sparse(design) &&
           design->column_count > 0 && rows >= MIN_ROWS &&
           rows >= MIN_ROWS_PER_COLUMN * design->column_count;
}

ms_status ms_subsample_make(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                            ms_linear_problem *sample)
{
    const size_t count = sample_size(problem->design);
    uint32_t *index;
    ms_design *design;
    ms_target *target;
    ms_matrix matrix;
    MS_ALLOC(task, arena, index, count);
    for (size_t i = 0; i < count; i++)
        index[i] = (uint32_t)(i / RUN * RUN * MS_SUBSAMPLE_RATIO + i % RUN);
    const ms_rows rows = {.index = index, .count = count};
    MS_TRY(ms_matrix_new(task, arena, count, problem->design->column_count, &matrix));
    MS_TRY(ms_design_copy(task, problem->design, rows, 0, matrix));
    MS_ALLOC(task, arena, design, 1);
    *design = ms_design_of_matrix(matrix);
    MS_NEED(task, target = ms_arena_copy(arena, problem->target, 1, sizeof *target));
    target->rows = ms_rows_all(count); /* Fisher scoring reads only their number */
    *sample = (ms_linear_problem){design, problem->inflations, target, .start = problem->start};
    const double **vectors[] = {&target->y, &target->weights, &target->offset, &sample->start};
    for (size_t v = 0; v < MS_COUNT_OF(vectors); v++) {
        double *buffer;
        MS_ALLOC(task, arena, buffer, count);
        if (*vectors[v])
            *vectors[v] = ms_rows_gather(rows, *vectors[v], buffer);
    }
    return MODSEL_OK;
}
