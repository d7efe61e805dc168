/* The code and the conf that a rebalance leads to. Tasks keep their ids, since stored state may depend on
 * them. */
#pragma once

#include "nimbus/submission.h"

typedef struct _WireRebalanceOptions WireRebalanceOptions;

/* `settings` are the daemon's. `conf` and `wire` are the topology's, and both get changed. *rewrites is false
 * if at most the numbers of workers and executors change: workers learn those from their layout, so the files
 * can stay, and so can a worker whose tasks do. The error is ERROR_INVALID. */
Submission *rebalance_prepare(json_object *settings, json_object *conf, WireTopology *wire,
                              const WireRebalanceOptions *options, bool *rewrites, GError **error);

/* Fixes a component's number of tasks in `conf`, if it is one whose number follows topology.workers. */
void rebalance_pin_tasks(json_object *conf, const char *component, uint32_t n_tasks);
