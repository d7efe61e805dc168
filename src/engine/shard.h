/* A task as something that lanes pass among themselves.
 *
 * A shard has a home, which is the lane that answers for it, and is claimed by one lane at a time. A claim
 * orders all that its holder does with the task before all that the next does. So a move copies nothing and
 * waits for nobody: it names another home. */
#pragma once

#include "engine/stopwatch.h"

typedef struct Lane Lane;
typedef struct Task Task;

/* Any thread may read these. */
typedef struct {
    Lane *_Atomic home;     /* NULL for a stand-in */
    Lane *_Atomic claimant; /* or NULL */
    Lane *_Atomic keeper;   /* the lane that started a task that keeps its thread, until it has closed it */
    atomic_bool is_stirred; /* it may have work */
    _Atomic Nanos due_at;   /* when it will have some in any case */

    Stopwatch served;         /* the time that lanes have spent on it, its start apart */
    _Atomic uint64_t arrived; /* tuples; written under its task's lock, as is the next */
    _Atomic uint64_t taken;
} Shard;

/* Any thread: the task may have work. */
void shard_wake(Task *task);

/* The same for tuples or notes that have come, which may wait for the usher. */
void shard_feed(Task *task, Nanos now);

/* Any thread. A lane that is in a turn of it finishes that first. */
void shard_move(Task *task, Lane *home);

/* The rest is for the thread of `lane`, or of the claimant. */

static inline bool shard_is_ready(const Shard *shard, Nanos now)
{
    return atomic_load(&shard->is_stirred) || atomic_load(&shard->due_at) <= now;
}

/* Returns false if a lane has it already, or if it must stay on another's thread. */
bool shard_claim(Task *task, Lane *lane);
void shard_release(Task *task);

/* Before looking for work. What stirs it after this is not missed. */
static inline void shard_settle(Shard *shard)
{
    if (atomic_load(&shard->is_stirred))
        atomic_store(&shard->is_stirred, false);
}
