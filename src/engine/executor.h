/* A fixed range of one component's tasks, and the lanes that serve it. Nothing upstream knows how many those
 * are, or which of them has which shard.
 *
 * One thread, the one that made the engine, changes executors. */
#pragma once

#include "engine/lane.h"

struct Executor {
    Engine *engine;
    uint32_t n_tasks;
    Task **shards; /* its tasks, and after them the parts that any of those has got */
    atomic_uint n_shards;
    uint32_t lane_limit;    /* by its settings */
    Lane *_Atomic *lanes;   /* with room for one for each task, or for its limit. The first n_lanes serve */
    atomic_uint n_lanes;    /* 0 once it has been replaced */
    atomic_int n_idle;      /* lanes that would help */
    _Atomic Nanos quiet_to; /* it reports no strain before this, and then sets it to NEVER */

    /* For reports. Whoever governs it writes them. */
    _Atomic uint64_t n_moves;
    const char *_Atomic limit; /* why it has no more lanes; static text, empty if it needs none */
};

/* It has no lanes yet. */
Executor *executor_new(Engine *engine, TaskRange tasks, uint32_t lane_limit);
void executor_free(Executor *executor);

static inline const Component *executor_component(const Executor *executor)
{
    return executor->shards[0]->component;
}

static inline const Component *lane_component(const Lane *lane)
{
    return executor_component(lane->executor);
}

/* Of a task of this worker. Any thread. */
static inline Executor *task_executor(const Task *task)
{
    return atomic_load(&task->shard.home)->executor;
}

/* As in "count:2-65", for the caller to free. */
char *executor_name(const Executor *executor);

/* Whether its shards may be served by more than one thread. Hosts must have marked their tasks. */
bool executor_is_elastic(const Executor *executor);

/* The lane with this number, serving or not. NULL from the first that it has never had. Any thread. */
Lane *executor_lane_ever(const Executor *executor, uint32_t number);

/* Makes the parts of one of its tasks shards, whose home is `home`. */
void executor_add_parts(Executor *executor, Task *const *parts, Lane *home);

/* Adds a lane, which is home to no shard yet. There must be fewer than shards. If *is_vacant it needs a
 * thread from its host; otherwise its last one had yet to leave, and stays. */
Lane *executor_add_lane(Executor *executor, bool *is_vacant, GError **error);

/* Retires the last lane, whose shards must have been moved. Its thread leaves after its turn. */
void executor_retire_lane(Executor *executor);

/* The same for a lane that was just added, and could not be given a thread. */
void executor_abandon_lane(Executor *executor);

/* For lanes and shards; any thread. */

/* Wakes one idle lane, if there is any. */
void executor_call_help(Executor *executor);
void executor_report_strain(Executor *executor, Nanos now);
