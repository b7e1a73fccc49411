/* The restricted likelihood is maximised by coordinate ascent, as Tipping & Faul (2003) do for
 * single columns. With the other blocks integrated out, it is a cheap function of one block's
 * lambda. So each step finds that function's global optimum, and reaches infinity at once, which
 * Newton's method in ln lambda only creeps towards. */
#include "fit/smooth/reml.h"

#include "numeric/cholesky.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The bounds on a column's penalty, relative to its information. Within them the information can be
 * recovered from their sum, and the sum of collinear columns is positive definite. */
static const double MIN_PENALTY = 1e-10, MAX_PENALTY = 1e8;
static const double FIRST_PENALTY = 0.1; /* leaves a smooth about three degrees of freedom */
static const double LAST_PENALTY = 1e4;  /* the largest that is tried, short of infinity */

static const double ROUNDING = 1e-14;      /* of a difference, relative to its terms */
static const double SQUARES_FLOOR = 1e-12; /* likewise, of the residual sum of squares */
static const double MIN_GAIN = 1e-6;       /* for which a block is kept at all */
static const double GRID_STEP = 1.5;       /* in ln lambda: narrower than any optimum */
static const double MAX_REVERSAL = 4;      /* in ln lambda */
enum { BISECTIONS = 36 };

ms_status ms_reml_new(ms_task *task, size_t size, ms_arena *arena, ms_reml *reml)
{
    MS_ALLOC(task, arena, reml->origin, size);
    MS_ALLOC(task, arena, reml->score, size);
    MS_ALLOC(task, arena, reml->penalties, size);
    MS_ALLOC(task, arena, reml->coefficients, size);
    MS_TRY(ms_matrix_new(task, arena, size, size, &reml->gram));
    return ms_matrix_new(task, arena, size, size, &reml->factor);
}

static double *diagonal(ms_matrix a, size_t j)
{
    return ms_matrix_column(a, j) + j;
}

static double mean_information(const ms_reml *reml, const ms_penalty_block *block)
{
    double sum = 0;
    for (size_t j = 0; j < block->count; j++)
        sum += *diagonal(reml->gram, block->first + j);
    return fmax(sum / (double)block->count, DBL_MIN / DBL_EPSILON);
}

static void set_penalties(ms_reml *reml, ms_penalty_block *block)
{
    const double information = mean_information(reml, block);
    if (block->lambda == 0)
        block->lambda = FIRST_PENALTY * information;
    for (size_t j = 0; j < block->count; j++)
        reml->penalties[block->first + j] =
            fmin(fmax(block->lambda * block->roughness[j], MIN_PENALTY * information),
                 MAX_PENALTY * information);
}

bool ms_reml_solve(ms_reml *reml)
{
    const size_t size = reml->gram.rows;
    double *b = reml->coefficients;
    for (size_t k = 0; k < reml->block_count; k++)
        set_penalties(reml, &reml->blocks[k]);
    /* Penalised coefficients are solved for whole, since a large penalty times an old value would
     * swamp the score. The others are solved for as changes, since an intercept may be huge. */
    memcpy(b, reml->score, size * sizeof *b);
    for (size_t j = 0; j < size; j++) {
        memcpy(ms_matrix_column(reml->factor, j), ms_matrix_column(reml->gram, j),
               (j + 1) * sizeof *b);
        *diagonal(reml->factor, j) += reml->penalties[j];
        if (reml->penalties[j] > 0)
            ms_axpy(size, reml->origin[j], ms_matrix_column(reml->gram, j), b);
    }
    if (size > 0 && !ms_matrix_cholesky(reml->factor))
        return false;
    if (size > 0)
        ms_cholesky_solve(reml->factor, b);
    double squares = reml->squares;
    for (size_t j = 0; j < size; j++) {
        squares += reml->penalties[j] * b[j] * b[j];
        b[j] -= reml->penalties[j] > 0 ? reml->origin[j] : 0;
    }
    for (size_t j = 0; j < size; j++)
        squares += b[j] * (ms_dot(size, ms_matrix_column(reml->gram, j), b) - 2 * reml->score[j]);
    ms_axpy(size, 1, reml->origin, b);
    reml->penalised_squares = fmax(squares, 0);
    return isfinite(squares);
}

static double floored(const ms_reml *reml, double squares)
{
    return fmax(squares, 0) + SQUARES_FLOOR * reml->squares + DBL_MIN;
}

double ms_reml_dispersion(const ms_reml *reml)
{
    return reml->dispersion > 0 ? reml->dispersion
                                : floored(reml, reml->penalised_squares) / reml->contrasts;
}

/* One block with the others integrated out, in coordinates where its penalty is lambda I and its
 * information is diagonal. */
typedef struct profile {
    const ms_reml *reml;
    size_t count;
    double *information;
    double *squared_scores;
    double squares; /* the penalised sum of squares without the block */
} profile;

/* Returns -2 ln of the restricted likelihood, relative to that without the block. */
static double criterion(const profile *p, double lambda)
{
    double log_determinant = 0, explained = 0;
    for (size_t j = 0; j < p->count; j++) {
        log_determinant += log(1 + p->information[j] / lambda);
        explained += p->squared_scores[j] / (p->information[j] + lambda);
    }
    if (p->reml->dispersion > 0)
        return log_determinant - explained / p->reml->dispersion;
    return log_determinant + p->reml->contrasts * log(floored(p->reml, p->squares - explained) /
                                                      floored(p->reml, p->squares));
}

static bool is_rising(const profile *p, double lambda)
{
    double df = 0, explained = 0, penalty = 0;
    for (size_t j = 0; j < p->count; j++) {
        const double inverse = 1 / (p->information[j] + lambda);
        df += p->information[j] * inverse;
        explained += p->squared_scores[j] * inverse;
        penalty += p->squared_scores[j] * inverse * (lambda * inverse);
    }
    const double dispersion = p->reml->dispersion > 0
                                  ? p->reml->dispersion
                                  : floored(p->reml, p->squares - explained) / p->reml->contrasts;
    return penalty > df * dispersion;
}

static double best_lambda(const profile *p, double lowest, double highest)
{
    const int points = (int)(log(highest / lowest) / GRID_STEP) + 1;
    double best = INFINITY, at = 0;
    for (int i = 0; i <= points; i++) {
        const double value = criterion(p, lowest * exp(i * GRID_STEP));
        if (value < best) {
            best = value;
            at = i * GRID_STEP;
        }
    }
    double low = fmax(at - GRID_STEP, 0), high = at + GRID_STEP;
    for (int i = 0; i < BISECTIONS; i++) {
        const double middle = (low + high) / 2;
        *(is_rising(p, lowest * exp(middle)) ? &high : &low) = middle;
    }
    const double lambda = lowest * exp(low);
    return criterion(p, lambda) < -MIN_GAIN ? lambda : INFINITY;
}

/* Each change of direction halves the longest step allowed. `highest` stands for infinity. */
static double damped(ms_penalty_block *block, double wanted, double highest)
{
    const double from = fmin(block->lambda, highest);
    double step = log(fmin(wanted, highest) / from);
    if (step * block->last_step < 0)
        block->max_step = block->max_step > 0 ? block->max_step / 2 : MAX_REVERSAL;
    if (block->max_step > 0 && fabs(step) > block->max_step && block->max_step < MAX_REVERSAL) {
        step = copysign(block->max_step, step);
        wanted = from * exp(step);
    }
    block->last_step = fabs(step) > GRID_STEP / BISECTIONS ? step : block->last_step;
    return wanted;
}

/* Inverts a symmetric matrix, given by its upper triangle, into `inverse`. */
static bool invert(ms_matrix a, ms_matrix inverse)
{
    for (size_t j = 0; j < a.columns; j++)
        memmove(ms_matrix_column(inverse, j), ms_matrix_column(a, j), (j + 1) * sizeof(double));
    if (!ms_matrix_cholesky(inverse))
        return false;
    ms_cholesky_invert(inverse);
    ms_matrix_mirror(inverse);
    return true;
}

/* `precision` is the inverse of the block's covariance, and `score` that times its coefficients. */
static ms_status make_profile(ms_task *task, const ms_reml *reml, const ms_penalty_block *block,
                              ms_matrix precision, const double *score, ms_arena *arena, profile *p)
{
    const size_t count = block->count;
    const double least = MIN_PENALTY * mean_information(reml, block);
    ms_matrix vectors;
    double *scaled;
    *p = (profile){reml, count,
                   .squares = reml->penalised_squares +
                              ms_dot(count, score, reml->coefficients + block->first)};
    MS_TRY(ms_matrix_new(task, arena, count, count, &vectors));
    MS_ALLOC(task, arena, scaled, count);
    MS_ALLOC(task, arena, p->information, count);
    MS_ALLOC(task, arena, p->squared_scores, count);
    for (size_t j = 0; j < count; j++) {
        double *column = ms_matrix_column(vectors, j);
        memcpy(column, ms_matrix_column(precision, j), count * sizeof *column);
        column[j] += ROUNDING * column[j] + least - reml->penalties[block->first + j];
        for (size_t i = 0; i <= j; i++)
            column[i] /= sqrt(block->roughness[i] * block->roughness[j]);
        scaled[j] = score[j] / sqrt(block->roughness[j]);
    }
    MS_TRY(ms_matrix_eigen(task, vectors, p->information));
    for (size_t j = 0; j < count; j++) {
        p->information[j] = fmax(p->information[j], 0);
        p->squared_scores[j] = pow(ms_dot(count, ms_matrix_column(vectors, j), scaled), 2);
    }
    return MODSEL_OK;
}

/* Gives the block a new lambda, and updates the coefficients and the covariance of the later
 * columns, which are all that the rest of the sweep reads. */
static ms_status move_block(ms_task *task, ms_reml *reml, ms_penalty_block *block, double lambda,
                            ms_matrix precision, const double *score, ms_arena *arena)
{
    const size_t count = block->count, next = block->first + count, later = reml->gram.rows - next;
    const ms_matrix own = ms_matrix_part(reml->factor, block->first, count, block->first, count);
    const ms_matrix cross = ms_matrix_part(reml->factor, block->first, count, next, later);
    ms_matrix change, slopes, product;
    double *step;
    MS_TRY(ms_matrix_new(task, arena, count, count, &change));
    MS_TRY(ms_matrix_new(task, arena, count, later, &slopes));
    MS_TRY(ms_matrix_new(task, arena, count, later, &product));
    MS_NEED(task, step = ms_arena_copy(arena, reml->penalties + block->first, count, sizeof *step));
    memcpy(change.values, precision.values, count * count * sizeof *step);
    block->lambda = lambda;
    set_penalties(reml, block);
    for (size_t j = 0; j < count; j++)
        *diagonal(change, j) += reml->penalties[block->first + j] - step[j];
    if (later == 0 || !invert(change, change))
        return MODSEL_OK;
    ms_matrix_apply(1, change, MS_PLAIN, score, 0, step);
    ms_axpy(count, -1, reml->coefficients + block->first, step);
    reml->penalised_squares -= ms_dot(count, score, step);
    for (size_t j = 0; j < count; j++)
        ms_axpy(j + 1, -1, ms_matrix_column(own, j), ms_matrix_column(change, j));
    ms_matrix_mirror(change);
    ms_matrix_multiply(1, precision, MS_PLAIN, cross, MS_PLAIN, 0, slopes);
    ms_matrix_apply(1, slopes, MS_TRANSPOSED, step, 1, reml->coefficients + next);
    ms_matrix_multiply(1, change, MS_PLAIN, slopes, MS_PLAIN, 0, product);
    ms_matrix_multiply(1, slopes, MS_TRANSPOSED, product, MS_PLAIN, 1,
                       ms_matrix_part(reml->factor, next, later, next, later));
    return MODSEL_OK;
}

static ms_status update_block(ms_task *task, ms_reml *reml, ms_penalty_block *block, double *gain)
{
    MS_SCRATCH(scratch);
    const size_t count = block->count;
    ms_matrix precision;
    double *score;
    profile p;
    MS_TRY(ms_matrix_new(task, &scratch, count, count, &precision));
    MS_ALLOC(task, &scratch, score, count);
    if (!invert(ms_matrix_part(reml->factor, block->first, count, block->first, count), precision))
        return MODSEL_OK; /* lost to rounding; the next sweep starts afresh */
    ms_matrix_apply(1, precision, MS_PLAIN, reml->coefficients + block->first, 0, score);
    MS_TRY(make_profile(task, reml, block, precision, score, &scratch, &p));
    const double information = mean_information(reml, block), highest = LAST_PENALTY * information;
    double lambda =
        best_lambda(&p, MIN_PENALTY * information / block->roughness[count - 1], highest);
    if (reml->damps_reversals)
        lambda = damped(block, lambda, highest);
    if (lambda == block->lambda)
        return MODSEL_OK;
    *gain += fabs(criterion(&p, block->lambda) - criterion(&p, lambda));
    return move_block(task, reml, block, lambda, precision, score, &scratch);
}

ms_status ms_reml_sweep(ms_task *task, ms_reml *reml, double *gain)
{
    *gain = 0;
    if (reml->block_count > 0)
        ms_cholesky_invert(reml->factor);
    for (size_t k = 0; k < reml->block_count; k++) {
        MS_TRY(update_block(task, reml, &reml->blocks[k], gain));
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}
