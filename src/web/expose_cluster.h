/* What only the leader exposes: the cluster, its nodes, and each topology as a whole. It does no I/O. */
#pragma once

#include "base/conf.h"
#include "web/exposition.h"

#include <wire_storm_types.h>

/* `states` is the answer of boraWorkers for all topologies. */
void expose_cluster(Exposition *page, const WireClusterSummary *cluster, json_object *states);
