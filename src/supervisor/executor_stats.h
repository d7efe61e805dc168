/* An executor's statistics as Storm's ExecutorStats, which both a master's reports and a worker's heartbeat
 * in ZooKeeper carry. */
#pragma once

#include "supervisor/statistics.h"

#include <wire_storm_types.h>

/* Fills in a new, empty struct. */
void executor_stats_fill(WireExecutorStats *stats, const Statistics *statistics, Scope executor);

WireStreamId *executor_stats_new_stream_id(const StreamCounts *input);
