/* The cluster's state as the Thrift structs that clients read. Each function fills in a new, empty struct or
 * list. */
#pragma once

#include "nimbus/survey.h"

#include <wire_storm_types.h>

/* Summaries read no file and dial no node, so they stay cheap among hundreds of topologies, and quick when
 * nodes are dead. */

void reports_cluster(WireClusterSummary *summary, const Service *service, const char *dialled);
void reports_topology(WireTopologySummary *summary, const Service *service, const TopologyRecord *record);
void reports_topologies(GPtrArray *summaries, const Service *service);

/* A summary for each of the NodeRecords. `postings` are those of all topologies. */
void reports_supervisors(GPtrArray *summaries, const GPtrArray *nodes, const GPtrArray *postings);

/* For one owner, who need have no topology, or with NULL for all who have. */
void reports_owners(GPtrArray *summaries, const Service *service, const char *owner);

void reports_info(WireTopologyInfo *info, const Service *service, const Survey *survey,
                  unsigned errors_per_component);
