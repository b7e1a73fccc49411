// The C library's conversions are slow and follow the locale; these two are neither.
#include "base/number.h"

#include <fast_float/fast_float.h>

#include <charconv>
#include <cmath>
#include <cstring>

__attribute__((flatten)) const char *ms_number_scan(const char *first, const char *last,
                                                    char decimal_mark, double *value)
{
    bool plus = last - first > 1 && first[0] == '+' && first[1] != '-';
    const char *start = plus ? first + 1 : first;
    fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
    const char *end = fast_float::from_chars_advanced(start, last, *value, options).ptr;
    return end == start ? first : end;
}

bool ms_number_parse(const char *text, double *value)
{
    const char *last = text + std::strlen(text);
    return last != text && ms_number_scan(text, last, '.', value) == last && std::isfinite(*value);
}

size_t ms_number_format(double value, char digits[MS_NUMBER_SIZE])
{
    // People write 100000, though 1e+05 is shorter.
    bool whole = std::fabs(value) < 1e15 && value == std::trunc(value);
    char *last = digits + MS_NUMBER_SIZE - 1;
    char *end = whole ? std::to_chars(digits, last, value, std::chars_format::fixed).ptr
                      : std::to_chars(digits, last, value).ptr;
    *end = '\0';
    return static_cast<size_t>(end - digits);
}
