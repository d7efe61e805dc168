/* A worker's frontiers, shared among its threads. It wakes the tasks whose time has come, and has the other
 * workers told of what could move theirs. Only a topology with logical time has one. Any thread may call. */
#pragma once

#include "engine/task.h"
#include "progress/frontiers.h"

struct Timekeeper {
    Engine *engine;
    bool accumulates; /* if not, every change is sent at once */

    /* No other lock is taken under it, but the border's. */
    pthread_mutex_t lock;
    Frontiers *frontiers;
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
bool timekeeper_hear(Timekeeper *keeper, const Update *updates, size_t count);

/* Whether every input has closed, and all that followed from them is done. */
bool timekeeper_is_finished(Timekeeper *keeper);
