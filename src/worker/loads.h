/* The "loads" of query.h: what each task has been through, for whoever seeks the topology's bottleneck. */
#pragma once

#include "base/conf.h"
#include "engine/engine.h"

/* A task is a list of these numbers, since a worker may have thousands. They count from its start, except
 * the last four. */
typedef enum {
    LOAD_TASK,
    LOAD_BUSY_NS,
    LOAD_TUPLES, /* a bolt's executed, or a spout's emitted */
    LOAD_ENDED,  /* acked or failed */
    LOAD_LATENCY_NS,
    LOAD_PRESSED_NS, /* in which a spout has waited for room */
    LOAD_CAPPED_NS,  /* in which it has waited for its trees */
    LOAD_CPU_NS,     /* of a spout's thread, which its executor's tasks share; 0 for a process */
    LOAD_HAS_OPENED,
    LOAD_QUEUED,
    LOAD_IS_HELD,
    LOAD_IS_BLOCKED,
    LOAD_COLUMNS,
} LoadColumn;

/* Any thread. `conf` is the topology's. The caller owns the list. */
json_object *loads_describe(const Engine *engine, json_object *conf, Nanos now);
