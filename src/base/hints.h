/* What the data path tells the compiler. */
#pragma once

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* Keeps the less usual case out of its caller, which then has fewer registers to save. */
#define RARE __attribute__((noinline))
