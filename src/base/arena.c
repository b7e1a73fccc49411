#include "base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Under AddressSanitizer every allocation is a chunk of its own, so that overruns are seen. */
#if defined(__SANITIZE_ADDRESS__)
#define SHARES_CHUNKS false
#elif defined(__has_feature)
#define SHARES_CHUNKS (!__has_feature(address_sanitizer))
#else
#define SHARES_CHUNKS true
#endif

/* Chunks double in size, so small arenas stay small. Vectors start on a cache line, for SIMD. */
enum {
    MIN_CHUNK_SIZE = 2048,
    MAX_CHUNK_SIZE = 65536,
    VECTOR_ALIGNMENT = 64,
    MIN_VECTOR_SIZE = 256
};
enum { MIN_RELEASED_SIZE = 1 << 20 };

struct ms_chunk {
    struct ms_chunk *next;
    char bytes[];
};

static size_t padding(const char *address, size_t alignment)
{
    return -(uintptr_t)address & (alignment - 1);
}

static char *add_chunk(ms_arena *arena, size_t size, bool zeroed)
{
    size_t total = sizeof(struct ms_chunk) + size;
    struct ms_chunk *chunk = zeroed ? calloc(1, total) : malloc(total);
    if (!chunk)
        return NULL;
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return chunk->bytes;
}

void *ms_arena_alloc(ms_arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4)
        return NULL;
    size_t natural = size % _Alignof(max_align_t) == 0 ? _Alignof(max_align_t) : sizeof(double);
    size_t alignment = bytes >= MIN_VECTOR_SIZE ? VECTOR_ALIGNMENT : natural;
    size_t padded = bytes + alignment - sizeof(double);
    if (!SHARES_CHUNKS || bytes > MAX_CHUNK_SIZE / 4) {
        char *own = add_chunk(arena, padded, true);
        return own ? own + padding(own, alignment) : NULL;
    }
    if (padding(arena->next, alignment) + bytes >= arena->left) {
        size_t next_size = arena->chunk_size ? 2 * arena->chunk_size : MIN_CHUNK_SIZE;
        while (next_size <= padded)
            next_size *= 2;
        next_size = ms_min_size(next_size, MAX_CHUNK_SIZE);
        char *fresh = add_chunk(arena, next_size, false);
        if (!fresh)
            return NULL;
        arena->next = fresh;
        arena->left = arena->chunk_size = next_size;
    }
    size_t skipped = padding(arena->next, alignment);
    char *items = arena->next + skipped;
    arena->next = items + bytes;
    arena->left -= skipped + bytes;
    return memset(items, 0, bytes);
}

void *ms_arena_copy(ms_arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = ms_arena_alloc(arena, count, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

char *ms_arena_string(ms_arena *arena, const char *text, size_t length)
{
    char *copy = ms_arena_alloc(arena, length + 1, 1);
    return copy && length ? memcpy(copy, text, length) : copy;
}

char *ms_arena_vprintf(ms_arena *arena, const char *format, va_list arguments)
{
    char buffer[256];
    va_list arguments_copy;
    va_copy(arguments_copy, arguments);
    int length = vsnprintf(buffer, sizeof buffer, format, arguments);
    char *text = length < 0 ? NULL : ms_arena_alloc(arena, (size_t)length + 1, 1);
    if (text && (size_t)length < sizeof buffer)
        memcpy(text, buffer, (size_t)length);
    else if (text)
        vsnprintf(text, (size_t)length + 1, format, arguments_copy);
    va_end(arguments_copy);
    return text;
}

char *ms_arena_printf(ms_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = ms_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void *ms_arena_grow(ms_arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    size_t larger = count ? 2 * count : 4;
    void *grown = ms_arena_alloc(arena, larger, size);
    if (!grown)
        return NULL;
    *capacity = larger;
    return count ? memcpy(grown, items, count * size) : grown;
}

/* A large block has a chunk of its own. Smaller ones are not worth the search. */
void ms_arena_release(ms_arena *arena, const void *items, size_t size)
{
    if (size < MIN_RELEASED_SIZE)
        return;
    for (struct ms_chunk **link = &arena->chunks; *link; link = &(*link)->next) {
        struct ms_chunk *chunk = *link;
        if (chunk->bytes + padding(chunk->bytes, VECTOR_ALIGNMENT) == items) {
            *link = chunk->next;
            free(chunk);
            return;
        }
    }
}

void ms_arena_adopt(ms_arena *arena, ms_arena *other)
{
    struct ms_chunk **end = &other->chunks;
    while (*end)
        end = &(*end)->next;
    *end = arena->chunks;
    arena->chunks = other->chunks;
    *other = (ms_arena){0};
}

void ms_arena_free(ms_arena *arena)
{
    for (struct ms_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    *arena = (ms_arena){0};
}
