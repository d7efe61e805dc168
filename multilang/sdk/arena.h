/* Memory that is freed all at once. A zeroed Arena is empty. */
#pragma once

#include "tuple/value.h"

#include <stdarg.h>

typedef struct Chunk Chunk;

typedef struct {
    Chunk *chunks; /* the newest first */
    size_t used;   /* of the newest */
} Arena;

/* Aligned for any type, and not zeroed. */
void *arena_take(Arena *arena, size_t size);

/* These results are terminated. */
char *arena_copy(Arena *arena, Span text);
char *arena_format(Arena *arena, const char *format, va_list arguments);

/* Keeps a little memory for reuse, which arena_clear does not. */
void arena_reset(Arena *arena);
void arena_clear(Arena *arena);
