/* Keeps workers-artifacts within the logviewer.* limits, as Storm's log viewer does. */
#pragma once

#include "base/conf.h"

typedef struct {
    int64_t age_s;      /* since a dead worker's directory last changed */
    int64_t slot_bytes; /* of one ID/SLOT directory */
    int64_t total_bytes;
} Retention;

Retention retention_of(json_object *settings);

/* Removes dead workers' directories that are too old, and then the oldest files while there is too much. A
 * directory is alive if its topology is among `assigned` or its worker.pid runs, and the files being written
 * there stay. Only ID/SLOT directories are touched, and no link is followed. It blocks. */
void janitor_sweep(const char *artifacts_dir, Retention retention, const char *const *assigned,
                   int64_t now_s);

/* The same on another thread. The arguments are copied. */
void janitor_start_sweep(const char *artifacts_dir, Retention retention, const char *const *assigned);
