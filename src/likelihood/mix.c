#include "likelihood/mix.h"

#include "likelihood/errors.h"

#include <math.h>
#include <string.h>

bool ms_likelihood_same_noise(const ms_likelihood *a, const ms_likelihood *b)
{
    bool same = a->family == b->family && a->known_variance == b->known_variance &&
                (a->errors && b->errors ? strcmp(a->errors->text, b->errors->text) == 0
                                        : a->errors == b->errors);
    for (size_t j = 0; same && j < a->family->noise_count; j++)
        same = a->fixed[j] == b->fixed[j] && (!a->fixed[j] || a->noise[j] == b->noise[j]);
    return same;
}

void ms_likelihood_mix_add(ms_likelihood_mix *mix, const ms_likelihood *a, const ms_likelihood *b,
                           bool has_weights)
{
    mix->families |= a->family != b->family;
    mix->links |= a->link != b->link;
    mix->noise |= !ms_likelihood_same_noise(a, b);
    /* Weights are trials to a binary family, which then gives the probability of another event. */
    mix->incomparable |= a->family->is_discrete != b->family->is_discrete ||
                         (has_weights && a->family->is_binary != b->family->is_binary);
}

bool ms_family_covers(const ms_family *family, const ms_family *source)
{
    if (family->is_categorical || source->is_categorical)
        return family == source;
    return isinf(family->min_mean) ||
           (family->is_discrete == source->is_discrete && family->min_mean <= source->min_mean &&
            family->max_mean >= source->max_mean);
}

const ms_family *ms_common_loss_family(const ms_likelihood_mix *mix, const ms_family *a,
                                       const ms_family *b)
{
    if (a != b && (mix->incomparable || !a->is_discrete))
        return ms_family_default(0);
    return b->max_mean > a->max_mean ? b : a;
}
