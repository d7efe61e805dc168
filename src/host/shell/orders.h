/* A warden's work for a multilang task: snapshots, restores and resets. The first two last until the child
 * has answered, and the task takes no other work meanwhile. Its dialogue makes every call. */
#pragma once

#include "engine/work.h"
#include "host/shell/message.h"

/* Of the tuples that carry them to a bolt over JSON. */
#define ORDER_TUPLE_ID "-2"

typedef struct Dialogue Dialogue;

typedef struct {
    Work work; /* its task is NULL while there is none */
    Nanos began;
    Buffer piece;     /* what has come of one that is sent in parts */
    bool has_spoken;  /* some child of the task has answered with its state */
    bool owes_whole;  /* a snapshot has failed, and taken the child's list of changes with it */
    unsigned n_fatal; /* orders in a row that a child may have died of */
    bool is_lost;     /* its child has died, and the warden has yet to reset it */
    bool is_hopeless; /* it has aborted the worker */
} Orders;

static inline bool orders_are_pending(const Orders *orders)
{
    return orders->work.task != NULL;
}

/* Only a reset needs no ready child. */
void orders_begin(Dialogue *dialogue, const Work *work, Nanos now);

/* At the task's start. A snapshot does it too. */
void orders_rewind_if_twinned(const Dialogue *dialogue);

/* Completes the order if the child has got through it. */
void orders_advance(Dialogue *dialogue, Nanos now, Nanos *deadline);

/* Returns false for a command that is not about state. */
bool orders_hear(Dialogue *dialogue, const Message *message, Nanos now);

/* The child has gone past the order. If that asked for its state, it does not know how to give it. */
void orders_passed(Dialogue *dialogue);

void orders_child_ended(Dialogue *dialogue, Nanos now);

/* Looks for a reset, which overrides any other order. Returns whether one is pending. */
bool orders_want_reset(Dialogue *dialogue, Nanos now);
void orders_end_reset(Dialogue *dialogue, Nanos now);
