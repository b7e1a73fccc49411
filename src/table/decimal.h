/* A fast path of ms_number_scan() for decimals of up to 19 digits with no exponent. It may read
 * MS_LINE_PADDING bytes past the end of the line. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { MS_DECIMAL_EXACT_DIGITS = 15, MS_DECIMAL_MAX_DIGITS = 19 };

static const uint64_t MS_DECIMAL_POWERS[MS_DECIMAL_MAX_DIGITS + 1] = {
    1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};

/* Appends a run of digits to `*number`, eight at a time, and returns their count. That pays for the
 * decimals, but not for the few digits before them. */
static inline size_t ms_decimal_add_digits(const char *text, uint64_t *number)
{
    const uint64_t each = 0x0101010101010101;
    for (size_t count = 0;; count += 8) {
        uint64_t bytes;
        memcpy(&bytes, text + count, sizeof bytes);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
        bytes = __builtin_bswap64(bytes);
#endif
        bytes ^= '0' * each;
        /* This sets the top bit of each non-digit. A carry corrupts only bytes after the first. */
        uint64_t others = (bytes | (bytes + (0x7F - 9) * each)) & 0x80 * each;
        size_t run = others ? (size_t)__builtin_ctzll(others) / 8 : 8;
        if (run == 0)
            return count;
        /* Drops what follows the digits, and joins them in twos, fours and eights. */
        bytes <<= 64 - 8 * run;
        bytes = (10 * bytes + (bytes >> 8)) & 0x00FF00FF00FF00FF;
        bytes = (100 * bytes + (bytes >> 16)) & 0x0000FFFF0000FFFF;
        *number = *number * MS_DECIMAL_POWERS[run] + (uint32_t)(10000 * bytes + (bytes >> 32));
        if (others)
            return count + run;
    }
}

/* The quotient, which must be under 2^61, is taken to 62 or 63 bits with a sticky last bit for the
 * remainder, so it rounds to the same double as the exact one. */
static inline double ms_decimal_divide(uint64_t digits, uint64_t power)
{
    __extension__ typedef unsigned __int128 wide;
    int shift = 62 + __builtin_clzll(digits | 1) - __builtin_clzll(power);
    wide scaled = (wide)digits << shift;
    uint64_t quotient = (uint64_t)(scaled / power);
    quotient |= quotient * power != (uint64_t)scaled;
    uint64_t scale_bits = (uint64_t)(1023 - shift) << 52;
    double scale;
    memcpy(&scale, &scale_bits, sizeof scale);
    return (double)(int64_t)quotient * scale;
}

/* Returns where the digits end, or NULL. The value is correctly rounded: up to 15 digits and their
 * power of ten are exact doubles, so one division does it (Clinger 1990). */
static inline const char *ms_decimal_scan(const char *text, const char *line_end, char mark,
                                          double *value)
{
    static const double SIGNS[] = {1, -1}; /* a branch would be mispredicted half the time */
    size_t minus = *text == '-';
    uint64_t digits = 0;
    size_t whole = 0, decimals = 0;
    text += minus;
    for (uint64_t digit; (digit = (uint64_t)(unsigned char)*text - '0') <= 9; text++, whole++)
        digits = 10 * digits + digit;
    if (*text == mark && text < line_end)
        decimals = ms_decimal_add_digits(++text, &digits);
    if (whole == 0 || whole > MS_DECIMAL_EXACT_DIGITS || whole + decimals > MS_DECIMAL_MAX_DIGITS)
        return NULL;
    uint64_t power = MS_DECIMAL_POWERS[decimals];
    *value = whole + decimals <= MS_DECIMAL_EXACT_DIGITS
                 ? (double)(int64_t)digits / (SIGNS[minus] * (double)(int64_t)power)
                 : SIGNS[minus] * ms_decimal_divide(digits, power);
    return text + decimals;
}
