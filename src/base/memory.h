/* Allocation for the code that libbora shares, and that so may not use GLib. As there, it cannot fail. */
#pragma once

#include <stdlib.h>

/* Never NULL, even for no bytes. Free them with free. */
void *memory_resize(void *memory, size_t size);
void *memory_zeroed(size_t size);
