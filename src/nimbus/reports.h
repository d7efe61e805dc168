/* The master's state as the Thrift structs that clients read. Each function fills in a new, empty struct. */
#pragma once

#include "nimbus/service.h"

#include <wire_storm_types.h>

void reports_leader(WireNimbusSummary *summary, const Service *service, const char *dialled);
void reports_cluster(WireClusterSummary *summary, const Service *service, const char *dialled);
void reports_topology(WireTopologySummary *summary, const TopologyRecord *record);
void reports_topologies(GPtrArray *summaries, const Service *service);

bool reports_info(WireTopologyInfo *info, const Service *service, const TopologyRecord *record,
                  unsigned errors_per_component, GError **error);
