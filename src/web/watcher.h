/* Asks the master how every topology is doing, on a thread of its own, and keeps their charts. Browsers read
 * those, so any number of them cost the workers no more than one. Any thread may call. */
#pragma once

#include "rpc/client.h"
#include "web/chart.h"

typedef struct Watcher Watcher;

Watcher *watcher_start(Insider master, GError **error);

/* No other call may be running. */
void watcher_stop(Watcher *watcher);

/* These two make it ask every second for a while, and wait briefly for an answer that fresh. The error is the
 * master's, or CALL_NOT_FOUND. The caller owns the results. */

/* {"masters", "supervisors", "topologies": [chart_glance]} */
json_object *watcher_cluster(Watcher *watcher, GError **error);
json_object *watcher_topology(Watcher *watcher, const char *id, const ChartQuery *query, GError **error);
