/* Rates by edge and by task, between two lists as in the answer of boraWorkers. `earlier` may be NULL. The
 * caller owns the results. */
#pragma once

#include "base/conf.h"

/* [{"source", "stream", "target", "per_second", "full"}], over the workers that answered. An edge is full if
 * it held a sender back at either time. */
json_object *flows_by_edge(json_object *workers, json_object *earlier);

/* [{"task", "host", "port", "per_second", "busy", "queued"}] of one component: the busiest `most`. */
json_object *flows_by_task(json_object *workers, json_object *earlier, const char *component, size_t most);
