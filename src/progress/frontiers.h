/* One worker's view of a timed topology's progress. It does no I/O and reads no clock, and one thread at a
 * time uses it.
 *
 * Each component has two locations, which count by time what could still bring about a tuple: the tuples that
 * are on their way to its tasks, and its tasks' capabilities, which are their rights to send. Its frontier is
 * the earliest time that any of those could lead to at its input. Each task starts with a capability at time
 * 0.
 *
 * A worker tells the others of its changes. Its view is never ahead of the truth if:
 *
 * - a count is raised no later than what gave the right to raise it is lowered;
 * - each worker's changes arrive in order, and each batch of them is applied whole.
 *
 * A count can then be negative for a while, when a receiver's word overtakes its sender's. Only a positive
 * one holds a frontier back. */
#pragma once

#include "progress/counts.h"
#include "topology/topology.h"

/* It crosses links as it is. */
typedef struct {
    Time time;
    int64_t delta;
    uint32_t location;
    uint32_t unused;
} Update;

_Static_assert(sizeof(Update) == 40, "an update has no padding");
_Static_assert(TIME_MOST_LOOPS == LOOPS_MOST_NESTED, "each loop has a counter");

static inline uint32_t location_of_tuples(const Component *component)
{
    return 2 * component->index;
}

static inline uint32_t location_of_capabilities(const Component *component)
{
    return 2 * component->index + 1;
}

/* Storm's own components, and spouts with no epochs, take no part. */
static inline bool component_is_timed(const Topology *topology, const Component *component)
{
    return topology->is_timed && !component->is_system &&
           (!component->is_spout || component->clocking.epochs != EPOCHS_NONE);
}

/* A counter that has run out stays, so its loop stalls and is not notified early. */
static inline Time time_across(Time time, Crossing crossing)
{
    for (uint32_t i = crossing.n_kept; i < TIME_MOST_LOOPS; i++)
        time.loops[i] = 0;
    if (crossing.is_feedback && !time_is_none(time))
        time.loops[crossing.n_kept - 1] += time.loops[crossing.n_kept - 1] < UINT32_MAX;
    return time;
}

typedef struct Frontiers Frontiers;

/* Borrows the topology. */
Frontiers *frontiers_new(const Topology *topology);
void frontiers_free(Frontiers *frontiers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Frontiers, frontiers_free)

/* For an update from another process. */
bool frontiers_may_apply(const Topology *topology, const Update *update);

/* `are_own` keeps them for the other workers too. Returns whether a frontier may have moved. */
bool frontiers_apply(Frontiers *frontiers, const Update *updates, size_t count, bool are_own);

/* No tuple with an earlier time will reach the component. */
Time frontiers_of(const Frontiers *frontiers, const Component *component);

/* The location whose earliest count sets that. Its frontier must not be TIME_NONE. */
uint32_t frontiers_blame(const Frontiers *frontiers, const Component *component);

/* The earliest time whose count is positive there, or TIME_NONE. */
Time frontiers_earliest_at(const Frontiers *frontiers, uint32_t location);

/* Whether what the other workers have yet to be told could move a frontier. It cannot while something earlier
 * that could lead to the same is still counted, nor while one of its own tasks still has the same capability.
 * Ask again after each change, whoever made it. */
bool frontiers_have_news(const Frontiers *frontiers);

/* Appends the sums of all that they have yet to be told, as Updates. */
void frontiers_take_news(Frontiers *frontiers, Buffer *out);
