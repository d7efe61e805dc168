/* Reads an executor's counters, and its threads' clocks, into its estimate. The worker's main thread calls.
 */
#pragma once

#include "engine/executor.h"
#include "policy/estimate.h"

typedef struct {
    Executor *executor;
    Estimate estimate;
    Nanos read_at;
    GArray *shards; /* the totals at that time, as ShardSample */
    GArray *lanes;  /* the same of each lane's thread */
    Nanos held;     /* of the time that the pacer has held its lanes, what has been counted */
} Gauge;

void gauge_init(Gauge *gauge, Executor *executor, Nanos now);
void gauge_clear(Gauge *gauge);

/* Returns the CPU time that its lanes have used since the last reading. That is measured only if it is
 * elastic. */
Nanos gauge_read(Gauge *gauge, bool is_strained, Nanos now);
