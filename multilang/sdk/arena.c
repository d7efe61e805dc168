#include "sdk/arena.h"

#include "base/memory.h"

#include <stdalign.h>
#include <stdio.h>

#define CHUNK_BYTES 4096

struct Chunk {
    Chunk *older;
    size_t size;
    alignas(max_align_t) char bytes[];
};

void *arena_take(Arena *arena, size_t size)
{
    size = (size + alignof(max_align_t)) & ~(alignof(max_align_t) - 1);
    if (arena->chunks == NULL || arena->chunks->size - arena->used < size) {
        size_t room = size > CHUNK_BYTES ? size : CHUNK_BYTES;
        Chunk *chunk = memory_resize(NULL, sizeof *chunk + room);
        *chunk = (Chunk){arena->chunks, room};
        *arena = (Arena){chunk, 0};
    }
    arena->used += size;
    return arena->chunks->bytes + arena->used - size;
}

char *arena_copy(Arena *arena, Span text)
{
    char *copy = memcpy(arena_take(arena, text.length + 1), text.start, text.length);
    copy[text.length] = '\0';
    return copy;
}

char *arena_format(Arena *arena, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        return arena_copy(arena, span_of(format));
    char *text = arena_take(arena, (size_t)length + 1);
    (void)vsnprintf(text, (size_t)length + 1, format, arguments);
    return text;
}

static void drop_newest(Arena *arena)
{
    Chunk *older = arena->chunks->older;
    free(arena->chunks);
    arena->chunks = older;
}

void arena_reset(Arena *arena)
{
    while (arena->chunks != NULL && (arena->chunks->older != NULL || arena->chunks->size > CHUNK_BYTES))
        drop_newest(arena);
    arena->used = 0;
}

void arena_clear(Arena *arena)
{
    while (arena->chunks != NULL)
        drop_newest(arena);
    arena->used = 0;
}
