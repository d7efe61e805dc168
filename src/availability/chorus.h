/* The warden of a topology that has a delay bound: Borealis's delay, process and correct, for one worker.
 * docs/availability.md says what it promises. It starts no thread, and any thread may call it.
 *
 * A task's replicas run in its own worker and in those of the next ranks. Each keeps what it sends by epoch,
 * and sends every finished epoch to each replica of its receivers. Those take an epoch from whichever replica
 * brings it first, so they need not notice a failure to get round it. */
#pragma once

#include "base/conf.h"
#include "engine/engine.h"
#include "tuple/value.h"

typedef struct Chorus Chorus;

typedef struct {
    uint32_t n_ranks;
    uint32_t self;
    const uint32_t
        *homes; /* by task, borrowed by chorus_new: its rank, or more if it has none. NULL for all 0 */
    size_t buffer_limit; /* of what one task keeps for its receivers */
    uint64_t life;       /* differs for each process */
    Nanos (*now)(void);
    /* For the topology's owner. The chorus is locked meanwhile. */
    void (*complain)(void *context, const Task *task, const char *message);
    void *context;
} ChorusOptions;

/* Becomes the warden of the engine, which it borrows. */
Chorus *chorus_new(Engine *engine, const ChorusOptions *options, GError **error);
void chorus_free(Chorus *chorus);

/* One thread calls this again at the time that it returns, or when the waker wakes. */
Nanos chorus_advance(Chorus *chorus);
Waker *chorus_waker(Chorus *chorus);

/* For the one thread that carries letters, as a Courier's calls. */
void chorus_hear_link(Chorus *chorus, uint32_t rank, bool is_up);
Span chorus_take_letters(Chorus *chorus, uint32_t rank);
bool chorus_receive_letters(Chorus *chorus, uint32_t rank, Span letters);

/* Every input has closed, and this worker's replicas have executed all of it as stable. */
bool chorus_is_at_rest(Chorus *chorus);

/* The "availability" of worker/query.h, which the caller owns: an entry for each replica that runs here.
 *
 *   [{"id", "task", "replica",
 *     "state",           "stable", "tentative", "reconciling", or "joining": it waits for another's state
 *     "stable_before",   an epoch; absent once all its input has closed
 *     "held_bytes", "is_full", "reconciliations",
 *     "awaits": [{"id", "task"}],       some of the sources that hold it back, if it has stalled
 *     "sources": [{"id", "task",        those that have replicas
 *        "replica", "taken": [count]}]}]   which brought the latest stable boundary, and how many each has */
json_object *chorus_describe(Chorus *chorus);
