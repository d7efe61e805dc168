/* Numbers and runs of bytes in a row, little-endian and unaligned, as this directory stores and sends them.
 */
#pragma once

#include "tuple/value.h"

#include <glib.h>

static inline void put_u8(Buffer *out, unsigned number)
{
    buffer_append_byte(out, (uint8_t)number);
}

static inline void put_u32(Buffer *out, uint32_t number)
{
    buffer_append(out, &number, sizeof number);
}

static inline void put_u64(Buffer *out, uint64_t number)
{
    buffer_append(out, &number, sizeof number);
}

/* With its size before it. */
static inline void put_span(Buffer *out, Span bytes)
{
    put_u32(out, (uint32_t)bytes.length);
    buffer_append(out, bytes.start, bytes.length);
}

/* NULL is as empty text. */
static inline void put_text(Buffer *out, const char *text)
{
    put_span(out, span_of(text != NULL ? text : ""));
}

/* Once it has run short, or been told of a fault, it gives only zeros. So a caller checks once, at the end.
 */
typedef struct {
    Span rest;
    bool has_failed;
} Scanner;

static inline void scan_require(Scanner *in, bool condition)
{
    in->has_failed |= !condition;
}

/* The result borrows the input. */
static inline Span scan_bytes(Scanner *in, uint64_t size)
{
    scan_require(in, size <= in->rest.length);
    Span bytes = {in->rest.start, in->has_failed ? 0 : size};
    in->rest = (Span){bytes.start + bytes.length, in->rest.length - bytes.length};
    return bytes;
}

static inline void scan_into(Scanner *in, void *out, size_t size)
{
    Span bytes = scan_bytes(in, size);
    if (size > 0 && in->has_failed)
        memset(out, 0, size);
    else if (size > 0)
        memcpy(out, bytes.start, size);
}

static inline uint8_t scan_u8(Scanner *in)
{
    uint8_t number;
    scan_into(in, &number, sizeof number);
    return number;
}

static inline uint32_t scan_u32(Scanner *in)
{
    uint32_t number;
    scan_into(in, &number, sizeof number);
    return number;
}

static inline uint64_t scan_u64(Scanner *in)
{
    uint64_t number;
    scan_into(in, &number, sizeof number);
    return number;
}

static inline Span scan_span(Scanner *in)
{
    return scan_bytes(in, scan_u32(in));
}

/* NULL for empty text. The caller frees it. */
static inline char *scan_text(Scanner *in)
{
    Span text = scan_span(in);
    return text.length > 0 ? g_utf8_make_valid(text.start, (gssize)text.length) : NULL;
}

static inline void scan_append(Scanner *in, Buffer *out, uint64_t size)
{
    Span bytes = scan_bytes(in, size);
    buffer_append(out, bytes.start, bytes.length);
}

static inline bool scan_has_more(const Scanner *in)
{
    return !in->has_failed && in->rest.length > 0;
}

static inline bool scan_is_complete(const Scanner *in)
{
    return !in->has_failed && in->rest.length == 0;
}
