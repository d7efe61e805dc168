/* A task that is more than one shard.
 *
 * A part is a Task only so that lanes can serve it and be measured: it has its whole's id, no channels and no
 * inbox, and its only work is errands. While the whole `is_split`, its host deals the inbox among the parts.
 * A tuple stays in that inbox until it is done with, so credit and counts are as for any task. */
#pragma once

#include "engine/executor.h"

#define TASK_PARTS 64

/* Any thread. Its `parts` are set soon after, if the executors are governed. */
void parts_request(Task *task);

/* For the thread that changes executors: makes the parts that this one's tasks have asked for. */
void parts_provide(Executor *executor);
void parts_free(Task *task);

/* The rest is for one thread at a time, of a task that is split. */

/* The batch that follows `batch` in the inbox, or its head after NULL; and the first tuple of that which has
 * not been consumed. NULL if there is none. */
const Batch *parts_next_batch(Task *task, const Batch *batch, uint32_t *first);

/* The host has dealt `count` of the inbox's tuples. If it has room, more will get the task an errand. */
void parts_dealt(Task *task, uint32_t count, bool has_room);

static inline bool parts_have_news(const Task *task)
{
    return atomic_load(&task->shard.arrived) > atomic_load(&task->dealt);
}
