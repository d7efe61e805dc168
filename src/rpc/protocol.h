/* Thrift's binary protocol over memory, safe for bytes from anyone.
 *
 * The library's readers trust their input: they spin on a short one, allocate what a length claims, recurse
 * without limit and ignore element types. These check every value as generated code asks for it. A separate
 * pass over the frame would not do, since a mistyped list can hide anything from it inside a string.
 *
 * Refused: lengths beyond the input, nesting deeper than 64, a container of over 100,000 entries, a struct
 * of over 64 fields, a repeated field, an element of another type than declared, and a string with a NUL or
 * invalid UTF-8. */
#pragma once

#include <stdint.h>
#include <thrift/c_glib/protocol/thrift_protocol.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThriftProtocol, g_object_unref)

/* Reads from `input` and appends to `output`. Both are borrowed, and one that is not used may be NULL. */
ThriftProtocol *protocol_new(const void *input, size_t size, GByteArray *output);

/* From now on, a NUL or an invalid byte in a string is read as U+FFFD instead of being refused. */
void protocol_repair_text(ThriftProtocol *protocol);
