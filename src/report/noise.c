#include "report/noise.h"

#include "numeric/distributions.h"
#include "report/page.h"

#include <math.h>
#include <string.h>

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

ms_limits ms_noise_interval(const ms_fit *fit, const ms_parameter *noise, double level)
{
    const double value = noise->value, half = ms_normal_quantile((1 + level) / 2) * noise->se;
    if (strncmp(noise->name, "cor[", strlen("cor[")) == 0) {
        double z = atanh(value), z_half = half / (1 - value * value);
        return (ms_limits){tanh(z - z_half), tanh(z + z_half)};
    }
    bool is_positive = !fit->likelihood.errors || strcmp(noise->name, "sigma") == 0 ||
                       strncmp(noise->name, "sd[", strlen("sd[")) == 0;
    if (is_positive && value > 0)
        return (ms_limits){value * exp(-half / value), value * exp(half / value)};
    return (ms_limits){value - half, value + half};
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
