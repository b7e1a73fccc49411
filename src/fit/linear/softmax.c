/* Newton's method for the multinomial logit model. */
#include "fit/linear/softmax.h"

#include "likelihood/classes.h"
#include "numeric/cholesky.h"
#include "numeric/step_halving.h"
#include "numeric/summary.h"

#include <math.h>
#include <string.h>

enum { MAX_ITERATIONS = 200 }; /* Separated classes take about 30, and others under 10. */

/* The Newton decrement is a step's predicted decrease in deviance. */
static const double NEAR_DECREMENT = 1e-6; /* below this, rounding may hide the decrease */
static const double CONVERGED_DECREMENT = 1e-10;

/* Classes are separated if a step that gains almost nothing still changes some log-odds by this. */
static const double DIVERGENT_STEP = 0.01;

/* Separation makes the information singular to rounding, so this fraction of its largest diagonal
 * entry is added to the diagonal, and raised until it can be factored. */
static const double MIN_DAMPING = 1e-14, DAMPING_GROWTH = 100;

typedef struct newton {
    ms_task *task;
    ms_softmax_model *model;
    size_t size; /* the number of parameters */
    double *parameters, *trial, *gradient, *step;
    double deviance;
    ms_matrix work; /* shaped like the probabilities */
} newton;

static ms_matrix by_class(const ms_softmax_model *model, double *parameters)
{
    return (ms_matrix){parameters, model->q.rows, model->probabilities.columns - 1, model->q.rows};
}

static ms_matrix past_baseline(ms_matrix matrix)
{
    return ms_matrix_part(matrix, 0, matrix.rows, 1, matrix.columns - 1);
}

static void linear_predictors(const ms_softmax_model *model, double *parameters, ms_matrix eta)
{
    ms_matrix_clear(eta);
    if (model->q.rows > 0)
        ms_matrix_multiply(1, model->q, MS_TRANSPOSED, by_class(model, parameters), MS_PLAIN, 0,
                           past_baseline(eta));
}

/* Sets the model's probabilities, and returns the deviance. */
static double evaluate(const ms_softmax_model *model, double *parameters)
{
    linear_predictors(model, parameters, model->probabilities);
    return ms_softmax_deviance(model->probabilities, model->y, model->weights);
}

/* Sets `gram` to Q' diag(w p_k p_l) Q. */
static void pair_gram(const ms_softmax_model *model, size_t k, size_t l, double min_product,
                      ms_matrix scaled, ms_matrix gram)
{
    const ms_matrix q = model->q;
    const double *first = ms_matrix_column(model->probabilities, k);
    const double *second = ms_matrix_column(model->probabilities, l);
    for (size_t start = 0; start < q.columns; start += MS_DESIGN_BLOCK) {
        scaled.columns = ms_min_size(q.columns - start, MS_DESIGN_BLOCK);
        for (size_t i = start; i < start + scaled.columns; i++) {
            double product = first[i] * second[i];
            double root = product < min_product ? 0 : sqrt(ms_weight(model->weights, i) * product);
            for (size_t j = 0; j < q.rows; j++)
                ms_matrix_column(scaled, i - start)[j] = root * ms_matrix_column(q, i)[j];
        }
        ms_matrix_gram(scaled, MS_PLAIN, start > 0, gram);
    }
    ms_matrix_mirror(gram);
}

static void add_block(double sign, ms_matrix block, size_t k, size_t l, ms_matrix information)
{
    const size_t rank = block.rows;
    for (size_t j = 0; k > 0 && j < rank; j++)
        ms_axpy(rank, sign, ms_matrix_column(block, j),
                ms_matrix_column(information, (l - 1) * rank + j) + (k - 1) * rank);
}

/* A row's diag(p) - p p' is the sum over pairs of p_k p_l (e_k - e_l)(e_k - e_l)'. That form never
 * computes 1 - p, which would cancel where a class is nearly certain. */
ms_status ms_softmax_information(ms_task *task, const ms_softmax_model *model, double min_product,
                                 ms_matrix information)
{
    MS_SCRATCH(scratch);
    ms_matrix scaled, gram;
    MS_TRY(ms_matrix_new(task, &scratch, model->q.rows, MS_DESIGN_BLOCK, &scaled));
    MS_TRY(ms_matrix_new(task, &scratch, model->q.rows, model->q.rows, &gram));
    ms_matrix_clear(information);
    for (size_t l = 1; l < model->probabilities.columns; l++)
        for (size_t k = 0; k < l; k++) {
            pair_gram(model, k, l, min_product, scaled, gram);
            add_block(1, gram, k, k, information);
            add_block(1, gram, l, l, information);
            add_block(-1, gram, k, l, information);
            MS_TRY(ms_task_poll(task));
        }
    return MODSEL_OK;
}

/* Clears `*factored` if every probability is 0 or 1, so that there is no information. */
static ms_status factor_information(const newton *s, bool *factored)
{
    const ms_matrix triangle = s->model->triangle;
    *factored = false;
    for (double damping = MIN_DAMPING; !*factored && damping < 1;) {
        MS_TRY(ms_softmax_information(s->task, s->model, 0, triangle));
        double largest = 0;
        for (size_t j = 0; j < s->size; j++)
            largest = fmax(largest, ms_matrix_column(triangle, j)[j]);
        for (size_t j = 0; j < s->size; j++)
            ms_matrix_column(triangle, j)[j] += damping * largest;
        *factored = ms_matrix_cholesky(triangle);
        damping *= DAMPING_GROWTH;
    }
    return MODSEL_OK;
}

/* Sets the Newton step from the factored information, and returns its decrement. */
static double find_step(const newton *s)
{
    const ms_softmax_model *model = s->model;
    for (size_t i = 0; i < s->work.rows; i++) {
        double others = 0;
        for (size_t k = 0; k < s->work.columns; k++) {
            double share =
                ms_weight(model->weights, i) * ms_matrix_column(model->probabilities, k)[i];
            ms_matrix_column(s->work, k)[i] = -share;
            others += k == (size_t)model->y[i] ? 0 : share;
        }
        ms_matrix_column(s->work, (size_t)model->y[i])[i] = others;
    }
    ms_matrix_multiply(1, model->q, MS_PLAIN, past_baseline(s->work), MS_PLAIN, 0,
                       by_class(model, s->gradient));
    memcpy(s->step, s->gradient, s->size * sizeof *s->step);
    ms_cholesky_solve(model->triangle, s->step);
    return ms_dot(s->size, s->gradient, s->step);
}

static bool step_diverges(const newton *s)
{
    linear_predictors(s->model, s->step, s->work);
    for (size_t at = 0; at < s->work.rows * s->work.columns; at++)
        if (fabs(s->work.values[at]) >= DIVERGENT_STEP)
            return true;
    return false;
}

/* Halves the step until the deviance rises by no more than `slack`. */
static bool take_step(newton *s, double slack)
{
    for (int halvings = 0; ms_halved_step(halvings, s->size, s->parameters, s->step, s->trial);
         halvings++) {
        double deviance = evaluate(s->model, s->trial);
        if (deviance <= s->deviance + slack) {
            s->deviance = deviance;
            memcpy(s->parameters, s->trial, s->size * sizeof *s->trial);
            return true;
        }
    }
    evaluate(s->model, s->parameters);
    return false;
}

/* The decrement is measured in units of the mean weight, since the weights' scale does not move the
 * optimum. A flat optimum can pass for separation once, so that verdict takes a second step. */
static ms_status iterate(newton *s, double unit, bool precise, ms_linear_solution *solution)
{
    bool factored = true;
    for (int settled = 0;
         settled < (solution->separated ? 2 : 1) && solution->iterations++ < MAX_ITERATIONS;) {
        MS_TRY(factor_information(s, &factored));
        if (!factored)
            break;
        const double decrement = find_step(s) / unit;
        settled += decrement <= CONVERGED_DECREMENT;
        solution->converged = decrement <= NEAR_DECREMENT;
        solution->separated = solution->converged && step_diverges(s);
        if (!take_step(s, solution->converged ? NEAR_DECREMENT * unit : 0))
            break;
    }
    if (precise && factored)
        MS_TRY(factor_information(s, &factored));
    if (!factored)
        s->model->triangle = (ms_matrix){0};
    return MODSEL_OK;
}

/* Finds the classes that occur, and the total weight of each. */
static ms_status list_classes(ms_task *task, const ms_target *target, ms_arena *arena,
                              ms_softmax_model *model, double *totals)
{
    const size_t rows = target->rows.count;
    bool occurs[MS_MAX_CLASSES];
    size_t places[MS_MAX_CLASSES], count = ms_classes_occurring(rows, target->y, occurs);
    MS_ALLOC(task, arena, model->classes, count);
    MS_ALLOC(task, arena, model->y, rows);
    for (size_t k = 0, next = 0; next < count; k++)
        if (occurs[k]) {
            model->classes[next] = k;
            places[k] = next++;
        }
    for (size_t i = 0; i < rows; i++) {
        model->y[i] = (double)places[(size_t)target->y[i]];
        totals[(size_t)model->y[i]] += ms_weight(target->weights, i);
    }
    model->weights = target->weights;
    return ms_matrix_new(task, arena, rows, count, &model->probabilities);
}

static ms_status orthonormalise(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                                ms_softmax_model *model, const ms_qr **kept)
{
    const ms_design *design = problem->design;
    ms_design_qr *factor;
    MS_ALLOC(task, arena, factor, 1);
    MS_TRY(ms_design_qr_new(task, design, arena, factor));
    MS_TRY(ms_design_reduce(task, design, model->weights, model->y, factor));
    MS_TRY(ms_qr_factor(task, &factor->qr, problem->inflations, NULL));
    const ms_qr *qr = *kept = &factor->qr;
    MS_TRY(ms_matrix_new(task, arena, qr->rank, design->row_count, &model->q));
    for (size_t first = 0; first < design->row_count; first += MS_DESIGN_BLOCK) {
        ms_matrix block;
        MS_TRY(ms_design_block(task, design, first, &block));
        for (size_t i = 0; i < block.rows; i++)
            for (size_t j = 0; j < qr->rank; j++)
                ms_matrix_column(model->q, first + i)[j] = ms_matrix_column(block, qr->kept[j])[i];
    }
    if (qr->rank > 0)
        ms_triangle_solve_many(qr->r, MS_TRANSPOSED, model->q);
    return MODSEL_OK;
}

/* Projects log-odds on the columns: those of `start`, or else those of the classes' totals. */
static void start_near(const newton *s, const double *start, const double *totals)
{
    const ms_softmax_model *model = s->model;
    const size_t rows = s->work.rows;
    for (size_t k = 1; k < s->work.columns; k++) {
        const double pooled = log(totals[k] / totals[0]);
        for (size_t i = 0; i < rows; i++)
            ms_matrix_column(s->work, k)[i] =
                ms_weight(model->weights, i) *
                (start ? start[model->classes[k] * rows + i] - start[model->classes[0] * rows + i]
                       : pooled);
    }
    ms_matrix_multiply(1, model->q, MS_PLAIN, past_baseline(s->work), MS_PLAIN, 0,
                       by_class(model, s->parameters));
}

void ms_softmax_coefficients(const ms_qr *qr, double *block, long double *coefficients)
{
    if (qr->rank > 0)
        ms_triangle_solve(qr->r, MS_PLAIN, block);
    for (size_t j = 0; j < qr->rank; j++)
        coefficients[qr->kept[j]] = block[j];
}

ms_status ms_softmax_solve(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                           ms_linear_solution *solution)
{
    const size_t rows = problem->design->row_count, columns = problem->design->column_count;
    double totals[MS_MAX_CLASSES] = {0};
    ms_softmax_model *model;
    MS_ALLOC(task, arena, model, 1);
    *solution = (ms_linear_solution){.softmax = model};
    MS_TRY(list_classes(task, problem->target, arena, model, totals));
    MS_TRY(orthonormalise(task, problem, arena, model, &solution->qr));
    const size_t classes = model->probabilities.columns, rank = solution->qr->rank;
    newton s = {task, model, .size = rank * (classes - 1)};
    if (classes < 2 || s.size > MS_MAX_RANK) {
        solution->failure = classes < 2 ? "the rows to fit are all of one class"
                                        : "the model has too many coefficients to be fitted "
                                          "without a penalty; use lasso or ridge";
        return MODSEL_OK;
    }
    double **vectors[] = {&s.parameters, &s.trial, &s.gradient, &s.step};
    for (size_t v = 0; v < MS_COUNT_OF(vectors); v++)
        MS_ALLOC(task, arena, *vectors[v], s.size);
    MS_TRY(ms_matrix_new(task, arena, rows, classes, &s.work));
    MS_TRY(ms_matrix_new(task, arena, s.size, s.size, &model->triangle));
    if (rank > 0)
        start_near(&s, problem->start, totals);
    s.deviance = evaluate(model, s.parameters);
    solution->converged = rank == 0;
    if (rank > 0)
        MS_TRY(iterate(&s, ms_sum(classes, totals) / (double)rows, problem->precise, solution));
    solution->deviance = s.deviance;
    MS_ALLOC(task, arena, solution->coefficients,
             columns * ms_data_class_count(problem->target->data));
    for (size_t k = 1; k < classes; k++)
        ms_softmax_coefficients(solution->qr, s.parameters + (k - 1) * rank,
                                solution->coefficients + model->classes[k] * columns);
    return MODSEL_OK;
}
