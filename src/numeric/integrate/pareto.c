#include "numeric/integrate/pareto.h"

#include <math.h>

/* The longest tail is that of 2^20 weights. The grid has 30 + sqrt(n) points, as in the paper. */
enum { MIN_GRID_POINTS = 30, MAX_GRID_POINTS = 96, MAX_TAIL = 3072 };
static const double TIE_TOLERANCE = 1e-6; /* Weights this close have no tail to fit. */
/* The paper's weak prior on the shape k is worth ten observations at 1/2. */
static const double PRIOR_COUNT = 10, PRIOR_SHAPE = 0.5;

typedef struct ranked {
    double weight;
    size_t position;
} ranked;

/* Replaces the root of a min-heap by `item`, and sifts it down. */
static void sift_down(ranked *heap, size_t count, ranked item)
{
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1].weight < heap[child].weight;
        if (heap[child].weight >= item.weight)
            break;
        heap[at] = heap[child];
    }
    heap[at] = item;
}

/* Writes the `last` + 1 largest weights to `items`, in descending order. */
static void pick_largest(size_t count, const double *weights, size_t last, ranked *items)
{
    for (size_t i = 0; i <= last; i++)
        items[i] = (ranked){-1, 0};
    for (size_t i = 0; i < count; i++)
        if (weights[i] > items[0].weight)
            sift_down(items, last + 1, (ranked){weights[i], i});
    for (size_t left = last; left > 0; left--) {
        ranked moved = items[left];
        items[left] = items[0];
        sift_down(items, left, moved);
    }
}

/* The maximum-likelihood shape k, given theta. */
static double shape_at(size_t count, const ranked *tail, double threshold, double theta)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += log(1 - theta * (tail[i].weight - threshold));
    return sum / (double)count;
}

/* Zhang & Stephens (2009): the posterior mean of theta = -k/scale over a grid. */
static double fit_theta(size_t count, const ranked *tail, double threshold, double quartile)
{
    double n = (double)count;
    size_t points = (size_t)fmin(MIN_GRID_POINTS + sqrt(n), MAX_GRID_POINTS);
    double thetas[MAX_GRID_POINTS];
    double logs[MAX_GRID_POINTS];
    double max_log = -INFINITY;
    for (size_t j = 0; j < points; j++) {
        thetas[j] = 1 / (tail[0].weight - threshold) +
                    (1 - sqrt((double)points / ((double)j + 0.5))) / (3 * quartile);
        double shape = shape_at(count, tail, threshold, thetas[j]);
        logs[j] = shape == 0 ? -INFINITY : n * (log(-thetas[j] / shape) - shape - 1);
        max_log = fmax(max_log, logs[j]);
    }
    double sum = 0;
    double total = 0;
    for (size_t j = 0; j < points; j++) {
        sum += thetas[j] * exp(logs[j] - max_log);
        total += exp(logs[j] - max_log);
    }
    return sum / total;
}

double ms_pareto_smooth(size_t count, double *weights)
{
    ranked tail[MAX_TAIL + 1];
    /* The paper's tail length is min(S/5, 3 sqrt(S)) for S weights. */
    size_t length = (size_t)ceil(fmin(fmin((double)count / 5, 3 * sqrt((double)count)), MAX_TAIL));
    pick_largest(count, weights, length, tail);
    double largest = tail[0].weight;
    double threshold = tail[length].weight;
    if (largest - threshold <= TIE_TOLERANCE * largest)
        return -INFINITY;
    while (tail[length - 1].weight == threshold)
        length--;
    double quartile = tail[length - (length + 2) / 4 - (length < 2)].weight - threshold;
    double theta = fit_theta(length, tail, threshold, quartile);
    double shape = shape_at(length, tail, threshold, theta);
    double scale = -shape / theta;
    if (!isfinite(shape) || !(scale > 0))
        return INFINITY;
    double n = (double)length;
    shape = (n * shape + PRIOR_COUNT * PRIOR_SHAPE) / (n + PRIOR_COUNT);
    for (size_t i = 0; i < length; i++) {
        double excess = scale * expm1(-shape * log(((double)i + 0.5) / n)) / shape;
        weights[tail[i].position] = fmin(threshold + excess, largest);
    }
    return shape;
}
