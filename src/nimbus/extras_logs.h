/* Finds and reads workers' logs under `root`, in Storm's layout: ID/SLOT/worker.log[.N]. Any thread may call.
 *
 * What a caller names is only compared with what is there, and never becomes part of a path. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char *path;
    char *key; /* stays the same when the file is renamed */
    int64_t size;
} FoundLog;

/* The id of the logs that `topology` means: itself, or else the latest of that name. NULL if there are none.
 * The caller frees it. */
char *extras_logs_find(const char *root, const char *topology);

/* FoundLog, oldest first. The caller owns the array, which may be empty. */
GPtrArray *extras_logs_list(const char *root, const char *id);

/* Reads up to `bytes->len`, and cuts `bytes` to what there was: nothing if the file has gone. */
bool extras_logs_read(const char *root, const char *id, const char *key, int64_t offset, GByteArray *bytes,
                      GError **error);
