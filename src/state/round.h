/* One worker's part in each epoch: it cues its tasks, has their checkpoints stored and shipped, and tells the
 * conductor. The ward's lock guards it. */
#pragma once

#include "state/agenda.h"
#include "state/seat.h"
#include "state/shipping.h"

/* The latest checkpoint of a task that another worker is known to have. */
typedef struct {
    uint32_t rank;
    CheckpointId id;
} Copy;

typedef struct {
    const Geography *geography;
    const Plan *plan;
    Seats *seats;
    Shipping *shipping;
    Nanos failure_gap; /* the mean time between this machine's failures */

    Agenda agenda;     /* the latest */
    bool is_under_way; /* until its end is heard of */
    Nanos began;
    Minutes minutes;
    uint32_t n_awaited; /* tasks */
    Copy *copies;       /* by task */
} Round;

/* Fill in the members up to `failure_gap` first. */
void round_init(Round *round);
void round_clear(Round *round);

/* Takes a LETTER_BEGIN of the view in force. */
void round_begin(Round *round, Letter *letter, Nanos now);
void round_end(Round *round);

/* Takes the passages that wait. Returns when to call it again, unless there are more. */
Nanos round_advance(Round *round, Nanos now);

/* Shipping's `on_receipt`, with the round as its context. */
void round_hear_receipt(void *pointer, uint32_t rank, uint32_t task, CheckpointId id, const char *trouble);
