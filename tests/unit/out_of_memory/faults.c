#include "faults.h"

#include "base/text.h"

#include <csv.h>
#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>
#include <zlib.h>

enum { MOST_PLACES = 16384, TIMES_EACH = 2 };

/* A place in the code fails the first TIMES_EACH times it is reached, one failure to a run. */
static struct {
    bool armed;
    const void *last_place;
    const void *places[MOST_PLACES];
    int failures[MOST_PLACES];
    int visits[MOST_PLACES];
    size_t json_allocations; /* in this run */
    size_t json_failing;     /* the number of the one to fail next */
} faults;

static bool should_fail(const void *place)
{
    if (!faults.armed)
        return false;
    size_t slot = (uintptr_t)place % MOST_PLACES;
    while (faults.places[slot] && faults.places[slot] != place)
        slot = (slot + 1) % MOST_PLACES;
    faults.places[slot] = place;
    if (faults.failures[slot] == TIMES_EACH || faults.visits[slot]++ != faults.failures[slot])
        return false;
    faults.failures[slot]++;
    faults.last_place = place;
    faults.armed = false;
    return true;
}

#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return should_fail(__builtin_return_address(0)) ? NULL : __real_##name arguments;          \
    }

// NOLINTBEGIN(bugprone-macro-parentheses)
WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(ms_arena_alloc, (ms_arena * arena, size_t count, size_t size), (arena, count, size))
WRAP(ms_arena_copy, (ms_arena * arena, const void *items, size_t count, size_t size),
     (arena, items, count, size))
WRAP(ms_arena_string, (ms_arena * arena, const char *text, size_t length), (arena, text, length))
WRAP(ms_arena_grow, (ms_arena * arena, void *items, size_t count, size_t *capacity, size_t size),
     (arena, items, count, capacity, size))
WRAP(ms_arena_vprintf, (ms_arena * arena, const char *format, va_list list), (arena, format, list))

#define DECLARE(type, name, parameters)                                                            \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters
// NOLINTEND(bugprone-macro-parentheses)

DECLARE(char *, ms_arena_printf, (ms_arena * arena, const char *format, ...))
{
    if (should_fail(__builtin_return_address(0)))
        return NULL;
    va_list list;
    va_start(list, format);
    char *text = __real_ms_arena_vprintf(arena, format, list);
    va_end(list);
    return text;
}

/* All text buffers grow in one place, so each fails where it is first written to. */
static void starve_text(ms_text *text, const void *place)
{
    if (text->capacity == 0 && text->status == MODSEL_OK && should_fail(place))
        text->status = MODSEL_ERROR_MEMORY;
}

DECLARE(void, ms_text_append, (ms_text * text, const void *bytes, size_t size))
{
    starve_text(text, __builtin_return_address(0));
    __real_ms_text_append(text, bytes, size);
}

DECLARE(void, ms_text_add, (ms_text * text, const char *string))
{
    starve_text(text, __builtin_return_address(0));
    __real_ms_text_add(text, string);
}

DECLARE(void, ms_text_printf, (ms_text * text, const char *format, ...))
{
    MS_SCRATCH(scratch);
    starve_text(text, __builtin_return_address(0));
    bool armed = faults.armed;
    faults.armed = false;
    va_list list;
    va_start(list, format);
    const char *string = __real_ms_arena_vprintf(&scratch, format, list);
    va_end(list);
    faults.armed = armed;
    __real_ms_text_add(text, string);
}

/* The other libraries are given this file's allocators, through their own hooks. */

DECLARE(int, csv_init, (struct csv_parser * parser, unsigned char options))
{
    int outcome = __real_csv_init(parser, options);
    csv_set_realloc_func(parser, __wrap_realloc);
    return outcome;
}

static void *zlib_allocate(void *unused, unsigned count, unsigned size)
{
    (void)unused;
    return should_fail(__builtin_return_address(0)) ? NULL : __real_calloc(count, size);
}

DECLARE(int, inflateInit2_, (z_stream * stream, int window, const char *version, int size))
{
    stream->zalloc = zlib_allocate;
    return __real_inflateInit2_(stream, window, version, size);
}

DECLARE(utf8proc_ssize_t, utf8proc_map,
        (const uint8_t *text, utf8proc_ssize_t size, uint8_t **mapped, utf8proc_option_t options))
{
    return should_fail(__builtin_return_address(0))
               ? UTF8PROC_ERROR_NOMEM
               : __real_utf8proc_map(text, size, mapped, options);
}

/* jansson allocates in one place, so each of its allocations fails in turn. The exception is its
 * lexer's buffer, which doubles from 16 bytes: jansson 2.14 does not survive that failure. */
static void *json_allocate(size_t size)
{
    bool may_be_lexer = size > 16 && (size & (size - 1)) == 0;
    if (faults.armed && !may_be_lexer && faults.json_allocations++ == faults.json_failing) {
        faults.json_failing++;
        faults.armed = false;
        errno = ENOMEM;
        return NULL;
    }
    return __real_malloc(size);
}

void faults_arm(void)
{
    json_set_alloc_funcs(json_allocate, free);
    memset(faults.visits, 0, sizeof faults.visits);
    faults.json_allocations = 0;
    faults.armed = true;
}

bool faults_disarm(void)
{
    bool failed = !faults.armed;
    faults.armed = false;
    faults.json_failing = failed ? faults.json_failing : 0;
    return failed;
}

long faults_last_place(void)
{
    return (long)((uintptr_t)faults.last_place - (uintptr_t)faults_arm);
}
