/* Whether the tasks that bora.elastic.components adds would part a component from state that outlives its
 * topology. Storm's classes store that under task ids, or task indexes, and added tasks change both. */
#pragma once

#include "rpc/code.h"

/* `graph` is what `wire` describes, sealed under `conf` as a submission. The error is ERROR_INVALID. */
bool renumbering_check(const WireTopology *wire, const Topology *graph, json_object *conf, GError **error);
