/* The table of families. */
#include "likelihood/family.h"

#include <string.h>

#define EACH_FAMILY(X)                                                                             \
    X(gaussian) X(binomial) X(poisson) X(negbin) X(gamma) X(student) X(multinomial)

#define DECLARE(family) extern const ms_family ms_##family;
#define ADDRESS(family) &ms_##family,
#define NAME(family) "|" #family
EACH_FAMILY(DECLARE)

static const char NAMES[] = EACH_FAMILY(NAME);

const modsel_option ms_family_option = {"family", NAMES + 1, "likelihood",
                                        "(gaussian; for text, binomial or multinomial)"};

const ms_family *ms_family_at(size_t index)
{
    static const ms_family *const FAMILIES[] = {EACH_FAMILY(ADDRESS)};
    return index < MS_COUNT_OF(FAMILIES) ? FAMILIES[index] : NULL;
}

const ms_family *ms_family_find(const char *name)
{
    size_t i = 0;
    while (ms_family_at(i) && strcmp(ms_family_at(i)->name, name) != 0)
        i++;
    return ms_family_at(i);
}

const ms_family *ms_family_default(size_t level_count)
{
    return level_count > 2 ? &ms_multinomial : level_count > 0 ? &ms_binomial : &ms_gaussian;
}

const ms_noise_parameter *ms_family_find_noise(const ms_family *family, const char *name)
{
    for (size_t j = 0; j < family->noise_count; j++)
        if (strcmp(family->noise[j].name, name) == 0)
            return &family->noise[j];
    return NULL;
}
