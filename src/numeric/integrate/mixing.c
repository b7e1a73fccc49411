#include "numeric/integrate/mixing.h"

#include "numeric/summary.h"

#include <math.h>

/* Split R-hat: Gelman et al., Bayesian Data Analysis (2013), section 11.4. */
ms_status ms_chains_mixing(ms_task *task, size_t chains, size_t steps, const double *values,
                           size_t stride, ms_mixing *mixing)
{
    MS_SCRATCH(scratch);
    size_t length = steps / 2;
    size_t halves = 2 * chains;
    double n = (double)length;
    double *means;
    MS_ALLOC(task, &scratch, means, halves);
    for (size_t step = 0; step < 2 * length; step++)
        for (size_t chain = 0; chain < chains; chain++)
            means[2 * chain + (step >= length)] += values[(step * chains + chain) * stride] / n;
    double within = 0;
    for (size_t step = 0; step < 2 * length; step++)
        for (size_t chain = 0; chain < chains; chain++) {
            double offset =
                values[(step * chains + chain) * stride] - means[2 * chain + (step >= length)];
            within += offset * offset;
        }
    within /= (n - 1) * (double)halves;
    double squared_error = pow(ms_mean_of(halves, means).se, 2);
    double variance = within * (n - 1) / n + squared_error * (double)halves;
    *mixing = (ms_mixing){sqrt(variance / within), variance / squared_error};
    return MODSEL_OK;
}
