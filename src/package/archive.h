/* Reading and writing topology jars. */
#pragma once

#include "state/savepoint.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define ARCHIVE_RESOURCES "resources/"
/* Starts the name of the folder, among its resources, that a jar carries a savepoint in. */
#define ARCHIVE_SAVEPOINT "bora-savepoint"

typedef struct {
    unsigned files;
    uint64_t bytes;
} PackLimits;

#define PACK_LIMITS ((PackLimits){.files = 20000, .bytes = (uint64_t)512 << 20})

/* The names of the jar's entries, as a set. The error is ERROR_INVALID. */
GHashTable *archive_list(const char *jar, GError **error);

/* Whether any file is in the jar's resources/. */
bool archive_has_resources(const char *jar);

/* An entry, or its start if the result is over `max_bytes`. NULL if there is none, or it cannot be read. */
GString *archive_read(const char *jar, const char *name, size_t max_bytes);

/* The files that archive_write would take from `dir`, relative to it and sorted: regular files at any depth,
 * through links, but for what is hidden, in __pycache__ or in a savepoint. It stops at the first file beyond
 * the limits. */
GStrv archive_choose(const char *dir, PackLimits limits, GError **error);

/* Writes a jar with all of `base`, and the files of `dir` in its resources/. Either may be NULL. */
bool archive_write(const char *path, const char *base, const char *dir, GError **error);

/* Puts the savepoint, uncompressed, in resources/`folder` of a jar that archive_write has made, and takes out
 * any that it carried before. */
bool archive_add_savepoint(const char *path, const char *folder, const Savepoint *savepoint, GError **error);
