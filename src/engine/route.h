/* Groupings: which of a task's channels a tuple takes. Route.java does the same for Java's tuples. */
#pragma once

#include "base/random.h"
#include "topology/topology.h"
#include "tuple/value.h"

typedef struct Task Task;

/* Some of a subscriber's tasks, that a shuffle goes round. */
typedef struct {
    const uint32_t *places; /* among the subscriber's tasks; the engine owns them */
    uint32_t count;
    uint32_t cursor; /* the last choice among them */
} Ring;

/* One subscription, as one sending task sees it. */
typedef struct {
    const Subscription *subscription;
    uint32_t first_channel; /* to the subscriber's first task; the others follow */
    Ring near;              /* a shuffle's first choices; never empty */
    Ring far;               /* those in other workers, for when they are under less pressure */

    /* A shuffle stays with a channel for a stint, or until that batch of it leaves. The stints of a round are
     * equal, so that shares stay even. */
    uint32_t stint;
    uint32_t round_left;
    uint32_t stint_channel;
    uint32_t stint_left;
    uint64_t stint_batch;
} Route;

/* `places` has each of the subscriber's tasks, and first the `n_local` of this worker. */
void route_make_rings(Route *route, const uint32_t *places, uint32_t n_local, bool load_aware,
                      Random *random);

/* Has each of the task's shuffles begin as it would in any other instance of the task. */
void route_rewind(Task *task);

/* Whether its tuples can, at present, go round a channel that is away. */
bool route_can_swerve(const Task *task, const Route *route);

bool route_shuffles(const Route *route);

/* The channel for a shuffle's next tuples: at least one, and at most *count, which it sets. */
uint32_t route_shuffle(const Task *task, Route *route, uint32_t *count);

/* NULL unless the stream has exactly one. */
Route *route_only(const Task *task, uint32_t stream);

#define ROUTE_VARIES UINT32_MAX

/* The one channel that all the stream's tuples take unless their emit is direct, or else ROUTE_VARIES. */
uint32_t route_sole_channel(const Task *task, uint32_t stream);

/* Whether any of its emits may be refused, or need Java to route it: it has a direct or custom grouping. */
bool route_may_refuse(const Task *task);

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
