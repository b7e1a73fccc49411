/* Lists the dialects, and parses the numbered names and value lists that they share. */
#include "expr/dialects/dialect.h"

#include "base/number.h"
#include "expr/lexer.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MAX_DIGITS = 9 }; /* so that the number fits in 32 bits */

static const ms_dialect *const dialects[] = {
    &ms_dialect_pysr,         &ms_dialect_julia, &ms_dialect_operon, &ms_dialect_gplearn,
    &ms_dialect_heuristiclab, &ms_dialect_bingo, &ms_dialect_gomea,  &ms_dialect_tir,
    &ms_dialect_eggp,         &ms_dialect_esr,   &ms_dialect_sympy,
};

const ms_dialect *ms_dialect_at(size_t index)
{
    return index < MS_COUNT_OF(dialects) ? dialects[index] : NULL;
}

const ms_dialect *ms_dialect_find(const char *name, size_t length)
{
    for (size_t i = 0; i < MS_COUNT_OF(dialects); i++)
        if (strlen(dialects[i]->name) == length &&
            strncasecmp(dialects[i]->name, name, length) == 0)
            return dialects[i];
    return NULL;
}

ms_status ms_dialect_require(ms_task *task, const char *name, const ms_dialect **dialect)
{
    *dialect = ms_dialect_find(name, strlen(name));
    if (*dialect)
        return MODSEL_OK;
    MS_TEXT(list);
    for (size_t i = 0; i < MS_COUNT_OF(dialects); i++)
        ms_text_printf(&list, "%s%s", i > 0 ? ", " : "", dialects[i]->name);
    MS_TRY(ms_text_finish(&list, task));
    return ms_fail(task, MODSEL_ERROR_USAGE, "there is no dialect '%s'; there are %s", name,
                   ms_text_string(&list));
}

size_t ms_numbered_name(const char *text, const char *prefix, size_t *number)
{
    if (!prefix || *text != *prefix || strncmp(text, prefix, strlen(prefix)) != 0)
        return 0;
    size_t first = strlen(prefix), at = first;
    for (*number = 0; text[at] >= '0' && text[at] <= '9' && at < first + MAX_DIGITS; at++)
        *number = 10 * *number + (size_t)(text[at] - '0');
    bool padded = text[first] == '0' && at > first + 1;
    return at > first && !padded ? at : 0;
}

double ms_printed_value(const char *values)
{
    const char *first = values + strspn(values, " ");
    size_t length = strcspn(first, ";");
    double value = NAN;
    const char *end =
        ms_number_scan(first, first + length, memchr(first, ',', length) ? ',' : '.', &value);
    end += strspn(end, " ");
    return isfinite(value) && end == first + length ? value : NAN;
}

void ms_dialect_scan_variables(ms_dialect *dialect, const char *formula)
{
    const char *prefix = dialect->variable_prefix;
    for (const char *at = formula; prefix && (at = strchr(at, *prefix)); at++) {
        size_t number;
        size_t length = ms_numbered_name(at, prefix, &number);
        if (length == 0 || ms_is_word_byte(at[length]) ||
            (at > formula && (ms_is_word_byte(at[-1]) || at[-1] == '`')))
            continue;
        if (!dialect->numbered.any || number < dialect->numbered.lowest)
            dialect->numbered.lowest = number;
        if (!dialect->numbered.any || number > dialect->numbered.highest)
            dialect->numbered.highest = number;
        dialect->numbered.any = true;
    }
}
