/* The handshake that a test's short description of a component's place stands for. */
#pragma once

#include "tuple/value.h"

/* Appends it, in JSON. `place` is a map. */
void test_place_write_handshake(const Value *place, const char *component, Buffer *out);

/* The first input's names. Both are empty if there is none. */
void test_place_first_input(const Value *place, Span *source, Span *stream);

/* The fields of that input, or NULL if it is not one. */
const Value *test_place_input(const Value *place, const char *source, const char *stream);

/* NULL, or else what is wrong with it. */
const char *test_place_check(const Value *place);
