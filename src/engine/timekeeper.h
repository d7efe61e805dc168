/* A worker's frontiers, shared among its threads. It wakes the tasks whose time has come, and has the other
 * workers told of what could move theirs. Only a topology with logical time has one. Any thread may call. */
#pragma once

#include "engine/task.h"
#include "progress/frontiers.h"

/* Takes news to the other workers' timekeeper_hear, whole and in order. */
typedef struct Herald {
    void (*tell)(struct Herald *herald, uint64_t view, uint64_t marked, Span updates);
} Herald;

struct Timekeeper {
    Engine *engine;
    bool accumulates; /* if not, every change is sent at once */

    /* No other lock is taken under it, but those of what carries its news. */
    pthread_mutex_t lock;
    Frontiers *frontiers;
    /* In a topology that recovers, all tasks start again with each view, and so does the counting. This is 0
     * between views, and otherwise never changes. With a delay bound it stays 0: the warden then sets each
     * task's frontier. */
    uint64_t view;
    /* The latest checkpoint whose marker a task had passed when it made a change that is counted here. */
    uint64_t marked;
    Herald *herald;     /* borrowed; NULL if the border carries its news */
    GPtrArray *waiters; /* Timing: of the tasks that have ever asked to be notified */
    Buffer news;        /* scratch */
    uint64_t n_updates_sent;
    uint64_t n_messages_sent;
};

Timekeeper *timekeeper_new(Engine *engine, bool accumulates);
void timekeeper_free(Timekeeper *keeper);

void timekeeper_lock(Timekeeper *keeper);

static inline void timekeeper_unlock(Timekeeper *keeper)
{
    pthread_mutex_unlock(&keeper->lock);
}

/* With the lock: changes that this worker has made, all at once. */
void timekeeper_commit(Timekeeper *keeper, const Update *updates, size_t count);

/* Another worker's. Returns false, and changes nothing, if any is malformed. */
bool timekeeper_hear(Timekeeper *keeper, const Update *updates, size_t count, uint64_t marked);

/* For a warden. Nothing is counted from the first until the second, which begins again from time 0. */
void timekeeper_suspend(Timekeeper *keeper);
void timekeeper_restart(Timekeeper *keeper, uint64_t view, Herald *herald);

/* Whether every input has closed, and all that followed from them is done. */
bool timekeeper_is_finished(Timekeeper *keeper);
