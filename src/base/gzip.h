/* The gzip format, in memory. */
#pragma once

#include <glib.h>

GBytes *gzip_pack(const void *data, size_t size);

/* NULL if the data is damaged or cut short, or unpacks to more than `max_size` bytes. */
GBytes *gzip_unpack(const void *data, size_t size, size_t max_size);
