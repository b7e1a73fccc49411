#include "numeric/integrate/pareto.h"

#include <math.h>

/* The longest tail is that of 2^20 weights. */
enum { MOST_GRID_POINTS = 96, LONGEST_TAIL = 3072 };

typedef struct ranked {
    double weight;
    size_t place;
} ranked;

/* Puts `item` at the root of a heap whose least is on top, and lets it sink. */
static void sink(ranked *heap, size_t count, ranked item)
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

/* Descending, into `items[0]` to `items[last]`. */
static void pick_largest(size_t count, const double *weights, size_t last, ranked *items)
{
    for (size_t i = 0; i <= last; i++)
        items[i] = (ranked){-1, 0};
    for (size_t i = 0; i < count; i++)
        if (weights[i] > items[0].weight)
            sink(items, last + 1, (ranked){weights[i], i});
    for (size_t left = last; left > 0; left--) {
        ranked moved = items[left];
        items[left] = items[0];
        sink(items, left, moved);
    }
}

static double shape_at(size_t count, const ranked *tail, double cut, double theta)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += log(1 - theta * (tail[i].weight - cut));
    return sum / (double)count;
}

/* Zhang & Stephens (2009): the posterior mean of theta = -k/scale over a grid. */
static double fit_theta(size_t count, const ranked *tail, double cut, double quartile)
{
    double n = (double)count;
    size_t points = (size_t)fmin(30 + sqrt(n), MOST_GRID_POINTS);
    double thetas[MOST_GRID_POINTS];
    double logs[MOST_GRID_POINTS];
    double top = -INFINITY;
    for (size_t j = 0; j < points; j++) {
        thetas[j] = 1 / (tail[0].weight - cut) +
                    (1 - sqrt((double)points / ((double)j + 0.5))) / (3 * quartile);
        double shape = shape_at(count, tail, cut, thetas[j]);
        logs[j] = shape == 0 ? -INFINITY : n * (log(-thetas[j] / shape) - shape - 1);
        top = fmax(top, logs[j]);
    }
    double sum = 0;
    double total = 0;
    for (size_t j = 0; j < points; j++) {
        sum += thetas[j] * exp(logs[j] - top);
        total += exp(logs[j] - top);
    }
    return sum / total;
}

double ms_pareto_smooth(size_t count, double *weights)
{
    ranked tail[LONGEST_TAIL + 1];
    size_t length =
        (size_t)ceil(fmin(fmin((double)count / 5, 3 * sqrt((double)count)), LONGEST_TAIL));
    pick_largest(count, weights, length, tail);
    double largest = tail[0].weight;
    double cut = tail[length].weight;
    if (largest - cut <= 1e-6 * largest)
        return -INFINITY;
    while (tail[length - 1].weight == cut)
        length--;
    double quartile = tail[length - (length + 2) / 4 - (length < 2)].weight - cut;
    double theta = fit_theta(length, tail, cut, quartile);
    double shape = shape_at(length, tail, cut, theta);
    double scale = -shape / theta;
    if (!isfinite(shape) || !(scale > 0))
        return INFINITY;
    /* A weak prior of ten values at k = 1/2. */
    double n = (double)length;
    shape = (n * shape + 5) / (n + 10);
    for (size_t i = 0; i < length; i++) {
        double excess = scale * expm1(-shape * log(((double)i + 0.5) / n)) / shape;
        weights[tail[i].place] = fmin(cut + excess, largest);
    }
    return shape;
}
