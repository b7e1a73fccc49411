#include "score/bayes/pointwise.h"

#include "base/parallel.h"
#include "numeric/summary.h"

#include <string.h>

/* Log-likelihoods that a thread holds at once, and the rows that they may span. */
enum { BUFFER_VALUES = 1 << 22, MAX_ROWS = 64, MIN_ROWS = 8 };
/* This many draws of a row fill a cache line. */
enum { TILE_DRAWS = 8 };

typedef struct block_total {
    ms_row_term sum; /* whose diagnostic is the maximum */
    size_t flagged_count;
    size_t worst;
} block_total;

typedef struct pointwise_job {
    const ms_chains *chains;
    const ms_pointwise *rule;
    size_t draws;
    size_t block;
    double *half_log_dispersions; /* of each draw's dispersion */
    double **buffers;             /* for each worker */
    block_total *totals;
} pointwise_job;

static void add_total(block_total *total, const block_total *part)
{
    total->sum.predictive += part->sum.predictive;
    total->sum.fitted += part->sum.fitted;
    for (size_t chain = 0; chain < MS_CHAINS; chain++)
        total->sum.influences[chain] += part->sum.influences[chain];
    total->flagged_count += part->flagged_count;
    if (part->sum.diagnostic > total->sum.diagnostic) {
        total->sum.diagnostic = part->sum.diagnostic;
        total->worst = part->worst;
    }
}

double ms_chain_sums(size_t draws, const double *a, const double *b, double sums[MS_CHAINS])
{
    /* A local array cannot alias the inputs, so the loop vectorises. */
    double local[MS_CHAINS] = {0};
    for (size_t first = 0; first < draws; first += MS_CHAINS)
        for (size_t chain = 0; chain < MS_CHAINS; chain++)
            local[chain] += b ? a[first + chain] * b[first + chain] : a[first + chain];
    memcpy(sums, local, sizeof local);
    double total = ms_sum(MS_CHAINS, local);
    return total;
}

void ms_draws_range(size_t draws, const double *values, double *min, double *max)
{
    double lows[MS_CHAINS];
    double highs[MS_CHAINS];
    memcpy(lows, values, sizeof lows);
    memcpy(highs, values, sizeof highs);
    for (const double *step = values; step < values + draws; step += MS_CHAINS)
        for (size_t chain = 0; chain < MS_CHAINS; chain++) {
            lows[chain] = step[chain] < lows[chain] ? step[chain] : lows[chain];
            highs[chain] = step[chain] > highs[chain] ? step[chain] : highs[chain];
        }
    *min = *max = values[0];
    for (size_t chain = 0; chain < MS_CHAINS; chain++) {
        *min = lows[chain] < *min ? lows[chain] : *min;
        *max = highs[chain] > *max ? highs[chain] : *max;
    }
}

static ms_status sum_block(const ms_worker *worker, size_t item, void *state)
{
    MS_SCRATCH(scratch);
    const pointwise_job *s = state;
    const ms_bayes_model *model = s->chains->posterior->model;
    size_t first = item * s->block;
    size_t rows = ms_min_size(model->target.rows.count - first, s->block);
    double *logs = s->buffers[worker->index];
    ms_pass *pass;
    MS_TRY(ms_pass_new(worker->task, model, first, rows, &scratch, &pass));
    /* Padding by a cache line keeps the rows from all mapping to one cache set. */
    size_t stride = s->draws + TILE_DRAWS;
    for (size_t draw = 0; draw < s->draws; draw += TILE_DRAWS) {
        double deviances[TILE_DRAWS][MAX_ROWS];
        double scales[TILE_DRAWS];
        double shifts[TILE_DRAWS];
        for (size_t k = 0; k < TILE_DRAWS; k++) {
            const double *values = ms_chains_draw(s->chains, draw + k);
            ms_pass_deviance(pass, values, deviances[k]);
            scales[k] = -0.5 / ms_bayes_dispersion(model, values);
            shifts[k] = s->half_log_dispersions[draw + k];
        }
        for (size_t i = 0; i < rows; i++)
            for (size_t k = 0; k < TILE_DRAWS; k++)
                logs[i * stride + draw + k] = scales[k] * deviances[k][i] - shifts[k];
    }
    for (size_t i = 0; i < rows; i++) {
        block_total row = {.worst = first + i};
        s->rule->term(s->draws, logs + i * stride, logs + s->block * stride, &row.sum);
        row.flagged_count = row.sum.diagnostic > s->rule->diagnostic_limit;
        add_total(&s->totals[item], &row);
        MS_TRY(ms_task_poll(worker->task));
    }
    return MODSEL_OK;
}

ms_status ms_pointwise_estimate(ms_task *task, ms_scoring *scoring, const ms_chains *chains,
                                size_t steps, void *state, ms_score *score)
{
    MS_SCRATCH(scratch);
    ms_pointwise *rule = state;
    const ms_bayes_model *model = chains->posterior->model;
    size_t draws = steps * MS_CHAINS;
    size_t block = BUFFER_VALUES / draws / MIN_ROWS * MIN_ROWS;
    block = block < MIN_ROWS ? MIN_ROWS : block > MAX_ROWS ? MAX_ROWS : block;
    block = ms_min_size(block, model->target.rows.count);
    size_t blocks = (model->target.rows.count + block - 1) / block;
    size_t workers = ms_parallel_workers(task, blocks);
    pointwise_job s = {chains, rule, draws, .block = block};
    MS_ALLOC(task, &scratch, s.half_log_dispersions, draws);
    MS_ALLOC(task, &scratch, s.totals, blocks);
    MS_ALLOC(task, &scratch, s.buffers, workers);
    for (size_t w = 0; w < workers; w++)
        MS_ALLOC(task, &scratch, s.buffers[w], (block + 1) * (draws + TILE_DRAWS));
    for (size_t draw = 0; draw < draws; draw++)
        s.half_log_dispersions[draw] =
            log(ms_bayes_dispersion(model, ms_chains_draw(chains, draw))) / 2;
    MS_TRY(ms_parallel_for(task, &(ms_loop){.count = blocks, .body = sum_block, .state = &s}));

    block_total total = {0};
    for (size_t item = 0; item < blocks; item++)
        add_total(&total, &s.totals[item]);
    score->value = 2 * (model->target.constant - total.sum.predictive);
    score->se = 2 * ms_error_of_replicates(MS_CHAINS, total.sum.influences) / (double)steps;
    score->parts[0] = 2 * (model->target.constant - total.sum.fitted);
    score->parts[1] = total.sum.fitted - total.sum.predictive;
    rule->flagged_count = total.flagged_count;
    rule->worst_diagnostic = total.sum.diagnostic;
    rule->worst_row =
        ms_table_row_number(model->target.data->table, ms_rows_at(model->target.rows, total.worst));
    if (!isfinite(score->value))
        return ms_score_refuse(task, scoring, score,
                               "some row is impossible under some draws; use loo");
    return MODSEL_OK;
}
