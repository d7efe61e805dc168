/* "Did you mean": the nearest of some names to a misspelt one. */
#pragma once

#include <stddef.h>

/* The characters to add, drop, change or swap with a neighbour to turn `a` into `b`, ignoring ASCII case.
 * Any distance above `limit` is given as limit + 1. */
size_t suggest_distance(const char *a, const char *b, size_t limit);

/* Borrows from `names`, which ends with NULL. The result is NULL if no name is near enough to be a likely
 * slip: within one edit for every three characters, and three at most. */
const char *suggest_nearest(const char *misspelt, const char *const *names);

/* "; did you mean 'NAME'?", or "" if no name is near, to end a message with. The caller owns it. */
char *suggest_phrase(const char *misspelt, const char *const *names);
