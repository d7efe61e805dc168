/* A task's life in one worker: started from a checkpoint, brought to each marker, and closed when it is to
 * run elsewhere or again. Whoever holds the ward's lock gives the orders, and the task's lane catches up with
 * them. */
#pragma once

#include "engine/warden.h"
#include "state/relay.h"

/* What a task is to do at an epoch's marker. */
typedef struct {
    uint64_t epoch;
    int64_t time_ms;
    Horizon horizon;
    bool is_due; /* to make a checkpoint, and not just pass the marker on */
    bool must_be_whole;
    bool halts;    /* until the next view */
    bool is_quiet; /* a spout first waits to be inactive */
} Cue;

/* A task has passed a marker. */
typedef struct {
    uint32_t task;
    uint64_t epoch;
    bool has_failed;
    Nanos cost;
    Docket *docket; /* NULL if it has made no checkpoint */
    Buffer file;    /* not yet sealed */
} Passage;

void passage_free(Passage *passage);

/* The state that a task starts with, or a part of it. */
typedef struct {
    GPtrArray *files; /* GBytes, which the rest borrows */
    GArray *states;   /* Span: pieces, a whole snapshot's first and then changes */
    Span timepiece;
    Span in_flight;
    bool goes_on; /* from an earlier one, so all of it is changes */
    bool is_last;
} Inheritance;

Inheritance *inheritance_new(void);
void inheritance_free(Inheritance *inheritance);

/* Where a task's checkpoints have got to. */
typedef struct {
    CheckpointId latest;
    uint64_t whole_bytes;  /* of the last whole one */
    uint64_t change_bytes; /* since then */
    uint32_t n_changes;
} Lineup;

typedef struct {
    Post *post;
    pthread_mutex_t lock; /* for all the rest. It may be held for its post's */
    atomic_bool needs_look;

    bool is_taken;
    uint64_t view;          /* 0 while its channels are closed */
    uint64_t instance;      /* counts the times that its code has to start afresh */
    uint64_t seating;       /* and those that its queued input has to come anew */
    GQueue inheritances;    /* until they are restored */
    CheckpointId foretaste; /* of a task that is on its way here: what it has been given ahead. Or epoch 0 */
    bool is_halted;
    Cue cue;
    Lineup lineup;
    Buffer marks;
    Passage *passage; /* from its snapshot until its last marker */
    uint32_t n_signals;

    /* As far as its lane has caught up. */
    uint64_t lanes_instance;
    Inheritance *restoring;
    unsigned n_restored;
    uint64_t passed; /* epoch */
    Buffer saved;
    uint64_t deposited_at_mark;

    /* For reports. */
    bool is_running;
    uint32_t n_starts;
    uint64_t restored_from;
    uint64_t saved_bytes;
} Seat;

typedef struct {
    Warden warden;
    Relay *relay;
    Seat *seats;           /* by task */
    GAsyncQueue *passages; /* the mail's own waker is woken for each */
    atomic_bool has_lost;  /* likewise: a task's code has died */
} Seats;

void seats_init(Seats *seats, Relay *relay);
void seats_clear(Seats *seats);

/* The rest is for whoever holds the ward's lock. */

/* After relay_close: gives up the epoch under way. */
void seat_pause(Seat *seat);
void seat_vacate(Seat *seat);

/* For a task that is about to come: its code is to start and restore this checkpoint, but not to run. Returns
 * the instance, or 0 if it has one already. */
uint64_t seat_expect(Seat *seat, CheckpointId foretaste);

/* Its code is to start afresh, once it is supplied. But one that has had a foretaste among the `chain` of
 * Dockets, which may be NULL, goes on from that: *n_had is set to how many it has had. Returns the instance.
 */
uint64_t seat_renew(Seat *seat, const Trail *trail, uint64_t life, const GPtrArray *chain, unsigned *n_had);

/* Takes the inheritance, which is of no use if the instance is no longer wanted. */
void seat_supply(Seat *seat, uint64_t instance, Inheritance *inheritance);
bool seat_wants(Seat *seat, uint64_t instance);

/* Opens its inlets for the plan's view, as a primary or a twin. Returns false if its code has died meanwhile.
 */
bool seat_open(Seats *seats, Seat *seat, const Plan *plan, bool keeps_input);

/* NULL unless it is live. The caller owns the result. */
Offer *seat_offer(Seat *seat, uint32_t rank);

void seat_cue(Seat *seat, Cue cue);
Lineup seat_lineup(Seat *seat);

/* Has it pass its marker even if it is an active spout. Returns whether it was a spout that had yet to. */
bool seat_stop_waiting(Seat *seat);

/* Lets go of the log and the acks that the horizon has made safe. Returns the same for its journal, as a
 * mark. */
uint64_t seat_commit(Seat *seat, const Horizon *horizon);
