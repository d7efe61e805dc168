/* What stands between the tasks of a topology that recovers its state, or has a delay bound. The engine of
 * such a topology has every task, and hands its warden all that they send. The warden says which of them run
 * in this worker, and from what state. src/state and src/availability have one each.
 *
 * Lanes call these, and the threads that publish for them. */
#pragma once

#include "engine/work.h"

typedef enum {
    VERDICT_PROCEED, /* to the task's usual work */
    VERDICT_OFFER,   /* the work that has been filled in */
    VERDICT_WAIT,    /* until the task is woken */
} Verdict;

static inline Verdict warden_offer(Work *work, WorkKind kind, uint32_t count)
{
    work->kind = kind;
    work->count = count;
    return VERDICT_OFFER;
}

typedef enum {
    NEED_NOTHING, /* `next` would only proceed */
    NEED_LOOK,    /* it may do anything, such as withdraw the task's input */
    NEED_RESET,   /* it is sure to offer WORK_RESET */
} Need;

struct Warden {
    /* Takes the batch, and charges the channel for it if it is to be consumed. */
    void (*publish)(Warden *warden, Channel *channel, Batch *batch, Nanos now);
    /* Before the batch is recycled. `units` is the credit that these tuples give back. */
    void (*consumed)(Warden *warden, const Batch *batch, uint32_t first, uint32_t count, uint32_t units);
    void (*post_notes)(Warden *warden, Task *sender, const Note *notes, size_t count, Nanos now);

    /* Before each look for work. */
    Verdict (*next)(Warden *warden, Task *task, Work *work);
    /* A signal heads one of the task's queues. With VERDICT_PROCEED it has been taken. */
    Verdict (*signal)(Warden *warden, Task *task, const Batch *signal, Work *work);
    void (*done)(Warden *warden, const Work *work, uint32_t used, bool has_failed, Nanos now);
    /* See task_lose. */
    void (*lose)(Warden *warden, Task *task);
    /* Changes nothing. For a task that cannot take just any offer from `next` now: it is split, or it waits
     * for its child. */
    Need (*peek)(Warden *warden, Task *task);

    /* A spout has published all that it will before this epoch. It may be NULL. */
    void (*advanced)(Warden *warden, Task *spout, uint64_t epoch);
};
