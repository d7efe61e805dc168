/* Allocation for the code that libbora shares, and that so may not use GLib. As there, it cannot fail. */
#pragma once

#include <stdlib.h>

/* Never NULL, even for no bytes. Free them with free. */
void *memory_resize(void *memory, size_t size);
void *memory_zeroed(size_t size);

/* The same, on cache lines of its own: for what one thread writes at each tuple. */
void *memory_apart(size_t size);
