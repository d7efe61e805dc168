/* Decides when a topology's workers must agree anew, and brings them to a plan. It needs no master, does no
 * I/O but to post letters, and reads no clock.
 *
 * Each worker tells the others whom it has links to. Those that can all reach each other are a circle, whose
 * leader surveys them when that changes, or when one pleads. They close their channels and report, and the
 * leader sends them all the plan of a new view.
 *
 * A circle may go on without absent workers if it is a majority, or if it saw their processes die. Only a
 * majority takes checkpoints, so what a smaller one does can be given up. */
#pragma once

#include "base/random.h"
#include "net/mesh.h"
#include "state/mail.h"
#include "state/plan.h"

/* What the worker does for its council. */
typedef struct {
    void (*close)(void *context, Nanos now);
    void (*report)(void *context, Buffer *out);
    /* Takes the plan. */
    void (*follow)(void *context, Plan *plan, Nanos now);
    void (*complain)(void *context, const char *harm);
    void *context;
} Delegate;

typedef struct {
    bool is_linked;
    bool has_died;
    bool is_mute;   /* it has left a survey unanswered */
    uint64_t asked; /* the view of its latest survey */

    /* As of its latest hello. */
    bool has_spoken;
    uint64_t view;
    uint64_t promised; /* the latest view that it has reported for */
    bool is_pleading;
    bool *links; /* by rank */
} Colleague;

typedef struct {
    const Wiring *wiring;
    const Geography *geography;
    const Accord *accord; /* in force, or the last that was */
    Mail *mail;
    Delegate delegate;
    Nanos patience;
    Random random;

    Colleague *colleagues; /* by rank, this worker included */
    bool is_settled;       /* its channels are open */
    bool must_greet;
    uint32_t answered; /* whom it reported to last */
    Nanos answered_at;

    /* While it leads. */
    bool owes_survey;
    uint64_t survey; /* 0 unless one is under way */
    uint64_t last_survey;
    bool *surveyed;
    Report **reports;
    Nanos survey_ends;
    Nanos mutes_end; /* 0 if none is */
} Council;

/* Fill in the members up to `random` first. No view of an earlier run had a round beyond `last_round`. */
void council_init(Council *council, uint32_t last_round);
void council_clear(Council *council);

void council_hear_link(Council *council, uint32_t rank, LinkNews news, Nanos now);

/* Closes this worker's channels, and asks for a new view. */
void council_plead(Council *council, Nanos now);

/* Takes a letter of its kinds. A malformed one fails its scanner. */
void council_receive(Council *council, Letter *letter, Nanos now);

/* Returns when to call it again, unless there is news. */
Nanos council_advance(Council *council, Nanos now);

/* The view whose plan it waits for, or 0. Letters of that view may come first, and must be kept. */
uint64_t council_awaited(const Council *council);
