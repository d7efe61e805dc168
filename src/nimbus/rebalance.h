/* The code and the conf that a rebalance leads to. Tasks keep their ids, since stored state may depend on
 * them. */
#pragma once

#include "nimbus/submission.h"

typedef struct _WireRebalanceOptions WireRebalanceOptions;

/* `settings` are the daemon's. `conf` and `wire` are the topology's, and both get changed. *revised stays
 * NULL if the options make no difference. The error is ERROR_INVALID. */
bool rebalance_prepare(json_object *settings, json_object *conf, WireTopology *wire,
                       const WireRebalanceOptions *options, Submission **revised, GError **error);

/* Fixes a component's number of tasks in `conf`, if it is one whose number follows topology.workers. */
void rebalance_pin_tasks(json_object *conf, const char *component, uint32_t n_tasks);
