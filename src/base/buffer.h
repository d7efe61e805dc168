/* A growable run of bytes whose appends are inlined, for the data path. A zeroed Buffer is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint8_t *data;
    size_t length;
    size_t capacity;
} Buffer;

void buffer_grow(Buffer *buffer, size_t extra);

/* Frees the bytes and leaves the buffer empty. */
void buffer_clear(Buffer *buffer);

/* Removes the first `count` bytes. */
void buffer_discard(Buffer *buffer, size_t count);

/* Makes room for `extra` more bytes and returns where they go. The length stays as it is. */
static inline uint8_t *buffer_reserve(Buffer *buffer, size_t extra)
{
    if (buffer->data == NULL || buffer->capacity - buffer->length < extra)
        buffer_grow(buffer, extra);
    return buffer->data + buffer->length;
}

/* Lengthens the buffer by `size` bytes, which the caller fills. */
static inline void *buffer_extend(Buffer *buffer, size_t size)
{
    size_t length = buffer->length;
    if (size == 0 ? buffer->data == NULL : buffer->capacity - length < size)
        buffer_grow(buffer, size);
    buffer->length = length + size;
    return buffer->data + length;
}

static inline void buffer_append(Buffer *buffer, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(buffer_extend(buffer, size), bytes, size);
}

static inline void buffer_append_byte(Buffer *buffer, uint8_t byte)
{
    *(uint8_t *)buffer_extend(buffer, 1) = byte;
}

static inline void buffer_append_text(Buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

/* A Buffer as an array of one type. */
#define BUFFER_ITEMS(buffer, Type) ((Type *)(void *)(buffer)->data)
#define BUFFER_COUNT(buffer, Type) ((buffer)->length / sizeof(Type))
#define BUFFER_PUSH(buffer, Type) ((Type *)buffer_extend(buffer, sizeof(Type)))

/* Asks for the line that is this far past the end, to write to. It need not exist. A recycled buffer lies in
 * the cache of the core that read it, and each store that missed would hold up all after it. */
static inline void buffer_prefetch(const Buffer *buffer, size_t ahead)
{
    uintptr_t address = (uintptr_t)buffer->data + buffer->length + ahead;
#ifdef __x86_64__
    __asm__("prefetchw (%0)" : : "r"(address)); /* the builtin would ask only to read */
#else
    __builtin_prefetch((const void *)address, 1);
#endif
}
