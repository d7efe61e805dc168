/* A lane is one thread serving an executor's tasks. The thread is its host's, since user code blocks and Java
 * needs a thread of its own making. */
#pragma once

#include "engine/waker.h"
#include "engine/work.h"

struct Lane {
    Waker waker;
    Task **tasks; /* borrowed; all of one component */
    uint32_t n_tasks;
    uint32_t cursor; /* whose turn is next */
};

Lane *lane_new(Task **tasks, uint32_t n_tasks, GError **error);
void lane_free(Lane *lane);

static inline const Component *lane_component(const Lane *lane)
{
    return lane->tasks[0]->component;
}

/* Any thread. */
static inline void lane_wake(Lane *lane)
{
    waker_wake(&lane->waker);
}

/* work_next for each task in rotation, until one has work. */
bool lane_next(Lane *lane, Nanos now, Work *work, Nanos *deadline);

/* The same, sleeping until there is some. */
void lane_await(Lane *lane, Nanos now, Work *work);
