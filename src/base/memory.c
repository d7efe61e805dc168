#include "base/memory.h"

#include <stdio.h>
#include <string.h>

/* Processors fetch lines in pairs. */
#define CACHE_LINES 128

static void *insist(void *memory, size_t size)
{
    if (memory != NULL)
        return memory;
    (void)fprintf(stderr, "out of memory, in asking for %zu bytes\n", size);
    abort();
}

void *memory_resize(void *memory, size_t size)
{
    return insist(realloc(memory, size > 0 ? size : 1), size);
}

void *memory_zeroed(size_t size)
{
    return insist(calloc(1, size > 0 ? size : 1), size);
}

void *memory_apart(size_t size)
{
    size_t padded = (size / CACHE_LINES + 1) * CACHE_LINES;
    return memset(insist(aligned_alloc(CACHE_LINES, padded), size), 0, padded);
}
