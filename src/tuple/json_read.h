/* JSON to packed values, typed as Storm types them, in any locale.
 *
 * Written by hand because the libraries are ten times slower and clamp or refuse big integers. Integers
 * become int, long or big integer by size. Decimals become doubles, or stay exact when spelt in more than 18
 * characters. Like Storm's parser this one is lenient: it takes NaN, single quotes, bare words (as text,
 * which is what Infinity becomes) and trailing commas. Of two equal keys the last wins. Bytes that are not
 * UTF-8 become U+FFFD. */
#pragma once

#include "tuple/value.h"

/* Appends the value at the start of `json` to `out`, and returns how many bytes it took. Returns 0, and
 * leaves `out` as it was, if no whole value stands there. */
size_t json_read(Span json, Buffer *out);

/* The same for a member of an object that the caller reads. Returns where it ends, or NULL, and may then have
 * left bytes in `out`. */
const char *json_read_member(const char *cursor, const char *end, Buffer *out);

/* strtod, whatever the locale. */
double json_read_double(const char *number);
