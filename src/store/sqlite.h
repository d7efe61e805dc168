/* The store of a single machine: one SQLite file. */
#pragma once

#include "store/store.h"

#define SQLITE_STORE_FORMAT 5

/* Creates the file if need be, for its owner alone. One in an older format is converted. One in a newer
 * format is refused and left as it is. PATH-reserve holds the space in which topologies are killed and blobs
 * removed when the disk is full. */
Store *sqlite_store_open(const char *path, GError **error);
