/* Where a machine keeps what its workers recover from: ROOT/TOPOLOGY/TASK for the worker whose first task
 * that is. ROOT/.failures has an empty file for each of the latest workers that ended badly. */
#pragma once

#include "base/clock.h"
#include "net/atlas.h"

/* Makes this worker's, and returns it for the caller to free. After a new division of the tasks it takes over
 * the files of the workers that its machine no longer has. `atlas` is NULL for a worker that has every task.
 */
char *state_dir_open(const char *root, const char *topology_id, const Atlas *atlas, GError **error);

/* Notes that a worker runs there, and any bad end of the last one. Returns the mean time between this
 * machine's failures. */
Nanos state_dir_enter(const char *root, const char *dir, int64_t now_ms);

/* The worker is ending as it was asked to. */
void state_dir_leave(const char *dir);
