#include "report/noise.h"

#include "report/page.h"

#include <math.h>

const ms_parameter *ms_reported_noise(const ms_fit *fit, ms_parameter *sigma, size_t *count)
{
    const ms_likelihood *likelihood = &fit->likelihood;
    *count = fit->noise_count;
    if (*count > 0 || !(fit->dispersion > 0) || !likelihood->family->is_quadratic ||
        likelihood->known_variance > 0)
        return fit->noise;
    /* The Fisher information for sigma is 2n/sigma^2. */
    double value = sqrt(fit->dispersion);
    *sigma =
        (ms_parameter){.name = "sigma", .value = value, .se = value / sqrt(2 * (double)fit->rows)};
    *count = 1;
    return sigma;
}

void ms_add_noise(const ms_fit *fit, int digits, ms_text *out)
{
    ms_parameter sigma;
    size_t count;
    const ms_parameter *noise = ms_reported_noise(fit, &sigma, &count);
    for (size_t j = 0; j < count; j++) {
        ms_text_printf(out, "%s%s=", j > 0 ? ", " : "", noise[j].name);
        if (!isfinite(noise[j].value))
            ms_text_add(out, isnan(noise[j].value) ? "" : "inf");
        else if (digits > 0)
            ms_text_add(out, ms_rounded(noise[j].value, digits).text);
        else
            ms_text_number(out, noise[j].value);
    }
}
