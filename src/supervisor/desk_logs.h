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
    int port; /* of its slot */
} FoundLog;

/* Which of the ids `topology` means: itself, or else the latest of that name. NULL if none. */
const char *desk_logs_choose(const char *const *ids, const char *topology);

/* The same among those that have logs. The caller frees it. */
char *desk_logs_find(const char *root, const char *topology);

/* FoundLog, by slot, and oldest first within each. The caller owns the array, which may be empty. */
GPtrArray *desk_logs_list(const char *root, const char *id);

/* Reads up to `bytes->len`, and cuts `bytes` to what there was: nothing if the file has gone. */
bool desk_logs_read(const char *root, const char *id, const char *key, int64_t offset, GByteArray *bytes,
                    GError **error);
