/* Packed values to JSON, in any locale and with nothing lost.
 *
 * The output is pure ASCII, so that a child reads it rightly whatever its own locale. Doubles take the fewest
 * digits that read back the same, in Java's notation. Infinity is written 1e999, and bytes as a list of
 * signed numbers. */
#pragma once

#include "tuple/value.h"

void json_write(const Value *value, Buffer *out);
void json_write_integer(int64_t number, Buffer *out);

/* `text` is well-formed UTF-8 or WTF-8. */
void json_write_text(Span text, Buffer *out);

/* Copies JSON that is already written, escaping what is not ASCII. */
void json_write_as_ascii(const char *json, Buffer *out);
