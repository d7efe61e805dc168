/* Groupings: which of a task's channels a tuple takes. Route.java does the same for Java's tuples. */
#pragma once

#include "topology/topology.h"
#include "tuple/value.h"

typedef struct Task Task;

/* One subscription, as one sending task sees it. */
typedef struct {
    const Subscription *subscription;
    uint32_t first_channel; /* to the subscriber's first task; the others follow */
    uint32_t cursor;        /* a shuffle's last choice */
} Route;

/* Runs a custom grouping, which is Java code. It appends the chosen task ids to `tasks` as uint32_t; all are
 * the subscriber's. */
typedef struct {
    bool (*choose)(void *context, const Task *task, uint32_t route, const Value *values, Buffer *tasks,
                   GError **error);
    void *context;
} CustomGrouper;

/* Sets `channels` to the indexes, as uint32_t, of those that get `values`, which has all the stream's fields.
 * `direct_task` is 0 unless the emit is direct. The caller holds the task's outbox. */
bool route_tuple(Task *task, const Stream *stream, const Value *values, int64_t direct_task,
                 const CustomGrouper *custom, Buffer *channels, GError **error);
