/* Factors each group's random-effect columns, and applies the factors to other columns. */
#include "fit/mixed/groups.h"

#include "numeric/givens_qr.h"
#include "numeric/qr.h"

#include <string.h>

/* Gram-Schmidt, done twice so that the columns are orthogonal to rounding error. Replaces `a` by Q
 * and adds R to `r`. Returns the rank. */
static size_t orthonormalise(ms_matrix a, double *r)
{
    size_t rank = 0;
    for (size_t j = 0; j < a.columns; j++) {
        double *column = ms_matrix_column(a, j);
        const double norm = sqrt(ms_dot(a.rows, column, column));
        for (int pass = 0; pass < 2; pass++)
            for (size_t k = 0; k < j; k++) {
                const double *earlier = ms_matrix_column(a, k);
                const double product = ms_dot(a.rows, earlier, column);
                ms_axpy(a.rows, -product, earlier, column);
                r[k + j * a.columns] += product;
            }
        const double left = sqrt(ms_dot(a.rows, column, column));
        const bool independent = left > MS_RANK_TOLERANCE * norm;
        for (size_t i = 0; i < a.rows; i++)
            column[i] = independent ? column[i] / left : 0;
        r[j + j * a.columns] = independent ? left : 0;
        rank += independent;
    }
    return rank;
}

static ms_matrix group_q(const ms_mixed_groups *mixed, size_t group)
{
    const size_t *starts = mixed->groups.starts + group;
    return ms_matrix_part(mixed->q, starts[0], starts[1] - starts[0], 0, mixed->effects);
}

ms_status ms_mixed_groups_new(ms_task *task, const ms_groups *groups, ms_matrix z, ms_arena *arena,
                              ms_mixed_groups *mixed)
{
    const size_t size = z.columns * z.columns;
    *mixed = (ms_mixed_groups){.groups = *groups, .effects = z.columns, .within_dof = z.rows};
    MS_TRY(ms_matrix_new(task, arena, z.rows, z.columns, &mixed->q));
    MS_ALLOC(task, arena, mixed->r, groups->count * size);
    for (size_t j = 0; j < z.columns; j++)
        ms_rows_gather((ms_rows){groups->places, 0, z.rows}, ms_matrix_column(z, j),
                       ms_matrix_column(mixed->q, j));
    orthonormalise(mixed->q, mixed->standardiser);
    for (size_t g = 0; g < groups->count; g++)
        mixed->within_dof -= orthonormalise(group_q(mixed, g), mixed->r + g * size);
    const double length = sqrt((double)z.rows);
    for (size_t i = 0; i < size; i++)
        mixed->standardiser[i] /= length;
    for (size_t i = 0; i < groups->count * size; i++)
        mixed->r[i] *= length;
    return MODSEL_OK;
}

/* Rotating the columns of R L into the identity keeps the digits that squaring them would lose. */
double ms_mixed_group_root(const ms_mixed_groups *mixed, size_t group, const double *factor,
                           double *root)
{
    const size_t q = mixed->effects;
    const double *r = mixed->r + group * q * q;
    memset(root, 0, q * q * sizeof *root);
    for (size_t j = 0; j < q; j++)
        root[j + j * q] = 1;
    for (size_t j = 0; j < q; j++) {
        double column[MS_MAX_EFFECTS];
        for (size_t i = 0; i < q; i++) {
            column[i] = 0;
            for (size_t k = i; k < q; k++)
                column[i] += r[i + k * q] * factor[k + j * q];
        }
        for (size_t i = 0; i < q; i++)
            ms_givens_rotate(q - i, root + i + i * q, column + i);
    }
    double determinant = 1;
    for (size_t j = 0; j < q; j++)
        determinant *= root[j + j * q];
    return 2 * log(determinant);
}

/* Writes Q' times the group's entries of `column`. */
static void project(ms_matrix q, const uint32_t *places, const double *column, double *coordinates)
{
    for (size_t k = 0; k < q.columns; k++) {
        const double *direction = ms_matrix_column(q, k);
        double sum = 0;
        for (size_t i = 0; i < q.rows; i++)
            sum += direction[i] * column[places[i]];
        coordinates[k] = sum;
    }
}

/* Subtracts Q times `coordinates` from the group's entries of `column`. */
static void subtract(ms_matrix q, const uint32_t *places, const double *coordinates, double *column)
{
    for (size_t k = 0; k < q.columns; k++) {
        const double *direction = ms_matrix_column(q, k);
        for (size_t i = 0; i < q.rows; i++)
            column[places[i]] -= direction[i] * coordinates[k];
    }
}

/* A = I - Q Q' + Q U'^-1 Q', which leaves each row in its place. */
double ms_mixed_whiten(const ms_mixed_groups *mixed, const double *factor, ms_matrix columns)
{
    double log_determinant = 0;
    for (size_t g = 0; g < mixed->groups.count; g++) {
        const ms_matrix q = group_q(mixed, g);
        const uint32_t *places = mixed->groups.places + mixed->groups.starts[g];
        double root[MS_MAX_EFFECTS_SQUARED], removed[MS_MAX_EFFECTS], kept[MS_MAX_EFFECTS];
        log_determinant += ms_mixed_group_root(mixed, g, factor, root);
        for (size_t j = 0; j < columns.columns; j++) {
            double *column = ms_matrix_column(columns, j);
            project(q, places, column, removed);
            memcpy(kept, removed, q.columns * sizeof *kept);
            ms_mixed_root_solve(q.columns, root, kept);
            for (size_t k = 0; k < q.columns; k++)
                removed[k] -= kept[k];
            subtract(q, places, removed, column);
        }
    }
    return log_determinant;
}

ms_status ms_mixed_reduce(ms_task *task, const ms_mixed_groups *mixed, ms_matrix columns,
                          ms_arena *arena, ms_matrix *between, ms_matrix *within)
{
    MS_SCRATCH(scratch);
    ms_matrix left;
    double *work;
    MS_TRY(
        ms_matrix_new(task, arena, mixed->groups.count * mixed->effects, columns.columns, between));
    MS_TRY(ms_matrix_new(task, arena, columns.columns, columns.columns, within));
    MS_TRY(ms_matrix_new(task, &scratch, columns.rows, columns.columns, &left));
    MS_ALLOC(task, &scratch, work, columns.columns * 2 * MS_QR_PANEL);
    for (size_t j = 0; j < columns.columns; j++) {
        double *column = ms_matrix_column(left, j);
        memcpy(column, ms_matrix_column(columns, j), columns.rows * sizeof *column);
        for (size_t g = 0; g < mixed->groups.count; g++) {
            const uint32_t *places = mixed->groups.places + mixed->groups.starts[g];
            double *coordinates = ms_matrix_column(*between, j) + g * mixed->effects;
            project(group_q(mixed, g), places, column, coordinates);
            subtract(group_q(mixed, g), places, coordinates, column);
        }
    }
    ms_qr_absorb(*within, left, work);
    return MODSEL_OK;
}
