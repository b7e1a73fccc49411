/* An arena (region) allocator, whose memory is freed all at once. A zeroed arena is empty and
 * ready. Only one thread may use it at a time. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define MS_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define MS_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t ms_min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

typedef struct ms_arena {
    struct ms_chunk *chunks;
    char *next;
    size_t left;
    size_t chunk_size;
} ms_arena;

/* Returns zeroed memory, aligned to 64 bytes from 256 bytes up and for its type below that. Returns
 * NULL only when out of memory, even for a count of 0. */
void *ms_arena_alloc(ms_arena *arena, size_t count, size_t size);

/* These too return NULL when out of memory. */
void *ms_arena_copy(ms_arena *arena, const void *items, size_t count, size_t size);
char *ms_arena_string(ms_arena *arena, const char *text, size_t length);
char *ms_arena_printf(ms_arena *arena, const char *format, ...) MS_PRINTF(2);
char *ms_arena_vprintf(ms_arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* The type of a growable array, for MS_PUSH(). A zeroed one is empty and ready. */
#define MS_LIST(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Returns `items`, or a larger copy when `count` has reached `*capacity`. */
void *ms_arena_grow(ms_arena *arena, void *items, size_t count, size_t *capacity, size_t size);

/* Gives back a block of `size` bytes early. Only a large block is actually freed. */
void ms_arena_release(ms_arena *arena, const void *items, size_t size);

/* Moves all of `other`'s memory into `arena`; pointers into it stay valid. */
void ms_arena_adopt(ms_arena *arena, ms_arena *other);

/* Leaves the arena empty and ready. */
void ms_arena_free(ms_arena *arena);

/* Declares an arena that is freed when its scope ends, so that an early return cannot leak. */
#define MS_SCRATCH(name) ms_arena name __attribute__((cleanup(ms_arena_free))) = {0}
