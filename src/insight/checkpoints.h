/* What the workers of a topology with recovery modes say of them. `workers` are the entries of boraRecovery,
 * and the caller owns each result. */
#pragma once

#include "topology/topology.h"

/* {"epoch", "time_ms": when the latest began, "failed", "state_bytes", "log_bytes"}, or NULL if no worker has
 * answered. The first two are null until one is complete. */
json_object *checkpoints_summary(json_object *workers);
char *checkpoints_line(json_object *summary, int64_t now_ms);

/* What `bora recovery --json` prints of them, as docs/savepoints.md has it; and the same for a terminal. */
json_object *checkpoints_report(const Topology *graph, json_object *workers);
char *checkpoints_text(json_object *report, int64_t now_ms);
