/* The derivatives are those of Lindstrom and Bates (1988, JASA 83, 1014), taken in D = L L' and
 * carried to L by the chain rule. For a group with the residuals e, they need only S = Z'V^-1 Z and
 * the products Z'V^-1 [X e], with Z rotated to the factor's axes. */
#include "fit/mixed/deviance.h"

#include "numeric/qr.h"
#include "numeric/short_dot.h"

#include <math.h>
#include <string.h>

ms_status ms_mixed_deviance_new(ms_task *task, const ms_mixed_groups *mixed, ms_matrix columns,
                                double known_variance, ms_arena *arena, ms_mixed_deviance *deviance)
{
    const size_t q = mixed->effects, stacked = mixed->groups.count * q, width = columns.columns;
    *deviance = (ms_mixed_deviance){.mixed = mixed, .known_variance = known_variance};
    MS_TRY(ms_mixed_reduce(task, mixed, columns, arena, &deviance->between, &deviance->within));
    MS_ALLOC(task, arena, deviance->roots, stacked * q);
    MS_ALLOC(task, arena, deviance->work, width * 2 * MS_QR_PANEL);
    MS_TRY(ms_matrix_new(task, arena, width, width, &deviance->triangle));
    MS_TRY(ms_matrix_new(task, arena, stacked, width, &deviance->whitened));
    MS_TRY(ms_matrix_new(task, arena, width, stacked, &deviance->products));
    return ms_matrix_new(task, arena, width, q * (q + 1) / 2, &deviance->sums);
}

ms_status ms_mixed_factor_of(ms_task *task, size_t effects, double *matrix, ms_mixed_factor *factor)
{
    const size_t q = effects;
    double unused[MS_MAX_EFFECTS_SQUARED];
    return ms_matrix_svd(task, (ms_matrix){matrix, q, q, q}, (ms_matrix){factor->axes, q, q, q},
                         factor->lengths, (ms_matrix){unused, q, q, q});
}

void ms_mixed_factor_matrix(size_t effects, const ms_mixed_factor *factor, double size,
                            const double *step, double *matrix)
{
    for (size_t i = 0; i < effects * effects; i++)
        matrix[i] = factor->axes[i] * factor->lengths[i / effects];
    for (size_t i = 0; step && i < effects; i++)
        for (size_t j = 0; j <= i; j++)
            ms_axpy(effects, size * *step++, factor->axes + i * effects, matrix + j * effects);
}

static void whiten_between(ms_mixed_deviance *d)
{
    const size_t q = d->mixed->effects;
    for (size_t j = 0; j < d->between.columns; j++) {
        double *column = ms_matrix_column(d->whitened, j);
        memcpy(column, ms_matrix_column(d->between, j), d->between.rows * sizeof *column);
        for (size_t g = 0; g < d->mixed->groups.count; g++)
            ms_mixed_root_solve(q, d->roots + g * q * q, column + g * q);
    }
}

double ms_mixed_deviance_at(ms_mixed_deviance *d, const ms_mixed_factor *factor)
{
    const size_t q = d->mixed->effects, entries = d->triangle.rows * d->triangle.columns;
    double matrix[MS_MAX_EFFECTS_SQUARED], log_determinant = 0;
    ms_mixed_factor_matrix(q, factor, 0, NULL, matrix);
    for (size_t g = 0; g < d->mixed->groups.count; g++)
        log_determinant += ms_mixed_group_root(d->mixed, g, matrix, d->roots + g * q * q);
    whiten_between(d);
    for (size_t j = 0; j < d->triangle.columns; j++)
        memcpy(ms_matrix_column(d->triangle, j), ms_matrix_column(d->within, j),
               d->triangle.rows * sizeof(double));
    ms_qr_absorb(d->triangle, d->whitened, d->work);
    d->rss = d->triangle.values[entries - 1] * d->triangle.values[entries - 1];
    return log_determinant + (d->known_variance > 0 ? d->rss / d->known_variance
                                                    : (double)d->mixed->q.rows * log(d->rss));
}

/* Writes U'^-1 R axes, whose cross-product is S. */
static void whiten_axes(const ms_mixed_deviance *d, size_t group, const double *axes, double *out)
{
    const size_t q = d->mixed->effects;
    const double *r = d->mixed->r + group * q * q;
    for (size_t j = 0; j < q; j++) {
        for (size_t i = 0; i < q; i++) {
            out[i + j * q] = 0;
            for (size_t k = i; k < q; k++)
                out[i + j * q] += r[i + k * q] * axes[k + j * q];
        }
        ms_mixed_root_solve(q, d->roots + group * q * q, out + j * q);
    }
}

/* Dividing [X y] by its triangle makes X orthonormal, and y the residuals scaled to unit length. */
static void find_products(ms_mixed_deviance *d, const double *axes)
{
    const size_t q = d->mixed->effects;
    whiten_between(d);
    for (size_t g = 0; g < d->mixed->groups.count; g++) {
        double z[MS_MAX_EFFECTS_SQUARED];
        whiten_axes(d, g, axes, z);
        for (size_t k = 0; k < q; k++)
            for (size_t j = 0; j < d->products.rows; j++)
                ms_matrix_column(d->products, g * q + k)[j] =
                    ms_short_dot(q, z + k * q, ms_matrix_column(d->whitened, j) + g * q);
    }
    ms_triangle_solve_many(d->triangle, MS_TRANSPOSED, d->products);
}

typedef struct entry {
    size_t row;
    size_t column;
} entry;

/* Sums over the groups, in the directions e_row e_column' + e_column e_row' of D. */
typedef struct group_sums {
    const entry *entries;
    double chi_squared; /* rss over the dispersion */
    double gradient[MS_MAX_EFFECTS_SQUARED];
    double information[MS_MAX_EFFECTS]; /* the diagonal of S */
    ms_matrix hessian;
} group_sums;

static void add_group(ms_mixed_deviance *d, size_t group, const double *axes, group_sums *sums)
{
    const size_t q = d->mixed->effects, width = d->products.rows;
    const ms_matrix products = ms_matrix_part(d->products, 0, width, group * q, q);
    double z[MS_MAX_EFFECTS_SQUARED], s[MS_MAX_EFFECTS_SQUARED], t[MS_MAX_EFFECTS_SQUARED];
    double residual[MS_MAX_EFFECTS];
    whiten_axes(d, group, axes, z);
    for (size_t i = 0; i < q; i++)
        residual[i] = ms_matrix_column(products, i)[width - 1];
    for (size_t i = 0; i < q; i++) {
        for (size_t j = 0; j < q; j++) {
            const double outer = sums->chi_squared * residual[i] * residual[j];
            s[i + j * q] = ms_short_dot(q, z + i * q, z + j * q);
            t[i + j * q] = 2 * outer - s[i + j * q];
            sums->gradient[i + j * q] += s[i + j * q] - outer;
        }
        sums->information[i] += s[i + i * q];
    }
    for (size_t b = 0; b < sums->hessian.columns; b++) {
        const size_t k = sums->entries[b].row, l = sums->entries[b].column;
        for (size_t a = 0; a <= b; a++) {
            const size_t i = sums->entries[a].row * q, j = sums->entries[a].column * q;
            ms_matrix_column(sums->hessian, b)[a] += t[i + k] * s[j + l] + t[i + l] * s[j + k] +
                                                     t[j + k] * s[i + l] + t[j + l] * s[i + k];
        }
        for (size_t c = 0; c < width; c++)
            ms_matrix_column(d->sums, b)[c] += ms_matrix_column(products, k)[c] * residual[l] +
                                               ms_matrix_column(products, l)[c] * residual[k];
    }
}

void ms_mixed_deviance_derivatives(ms_mixed_deviance *d, const ms_mixed_factor *factor,
                                   ms_mixed_derivatives *derivatives)
{
    const size_t q = d->mixed->effects, last = d->products.rows - 1;
    const double rows = (double)d->mixed->q.rows, groups = (double)d->mixed->groups.count;
    entry entries[MS_MAX_FACTOR_ENTRIES] = {{0}};
    for (size_t i = 0, count = 0; i < q; i++)
        for (size_t j = 0; j <= i; j++)
            entries[count++] = (entry){i, j};
    group_sums sums = {.entries = entries,
                       .chi_squared = d->known_variance > 0 ? d->rss / d->known_variance : rows,
                       .hessian = derivatives->hessian};
    ms_matrix_clear(sums.hessian);
    ms_matrix_clear(d->sums);
    find_products(d, factor->axes);
    for (size_t g = 0; g < d->mixed->groups.count; g++)
        add_group(d, g, factor->axes, &sums);

    for (size_t b = 0; b < sums.hessian.columns; b++) {
        const size_t k = entries[b].row, l = entries[b].column;
        const double *right = ms_matrix_column(d->sums, b);
        double *column = ms_matrix_column(sums.hessian, b);
        derivatives->gradient[b] = 2 * factor->lengths[l] * sums.gradient[k + l * q];
        derivatives->scales[b] = sums.information[k] > 0 ? sqrt(groups / sums.information[k]) : 0;
        for (size_t a = 0; a <= b; a++) {
            const size_t i = entries[a].row, j = entries[a].column;
            const double *left = ms_matrix_column(d->sums, a);
            /* Profiling out the coefficients and the dispersion lowers the curvature. */
            column[a] -= 2 * sums.chi_squared * ms_short_dot(last, left, right);
            column[a] -= d->known_variance > 0 ? 0 : rows * left[last] * right[last];
            column[a] *= factor->lengths[j] * factor->lengths[l];
            column[a] += j == l ? 2 * sums.gradient[i + k * q] : 0;
        }
    }
}
