/* The channels of a topology that recovers. What a task sends is numbered, logged and taken to wherever its
 * receiver now runs. Markers travel with it, and a receiver holds back what follows one until it has them
 * all.
 *
 * Tuples for a task with a twin go to the twin. That passes them on as it executes them, so the primary sees
 * the same order and is never ahead. Only the primary's output leaves.
 *
 * A channel is open for one view. In the next, its sender starts again from where the plan says. */
#pragma once

#include "state/journal.h"
#include "state/mail.h"
#include "state/output_log.h"
#include "state/plan.h"

typedef struct {
    uint32_t target; /* a rank; RANK_NONE while it is closed */
    bool is_logged;  /* even while it is open */
    uint64_t resume; /* its receiver has what comes before this count */
    uint64_t charged;
} Outlet;

typedef struct {
    Position taken;
    Position at_marker;
    uint64_t epoch; /* of that marker */
} Inlet;

/* One task's ends of its channels. A sender's `out_lock` may be held for a receiver's `in_lock`. */
typedef struct {
    Task *task;
    const Junction *junction;
    Journal *journal;        /* NULL unless it is durable. Owned */
    _Atomic uint32_t holder; /* of its primary, wherever that is */
    atomic_bool is_voiced;   /* what its code sends counts. It changes under `out_lock` */
    _Atomic uint32_t leads;  /* the rank of its primary, if this is a twin */
    atomic_bool is_led;      /* this is a primary with a twin */
    _Atomic uint64_t bytes_in;
    _Atomic uint64_t bytes_out;

    pthread_mutex_t out_lock;
    uint64_t out_view; /* 0 while it is closed */
    Trail trail;
    OutputLog log;
    Outlet *outlets;
    Buffer scratch;

    pthread_mutex_t in_lock;
    uint64_t in_view; /* likewise */
    uint64_t seating;
    Inlet *inlets;
    uint64_t epoch; /* whose markers are coming in */
    uint32_t n_markers;
    BatchQueue parked;
} Post;

typedef struct {
    const Wiring *wiring;
    Mail *mail;
    Post *posts; /* by task */
    LogPool pool;
    _Atomic uint64_t view; /* the latest that was opened */
    atomic_uint n_seated;
    atomic_size_t fresh_bytes; /* logged since the latest checkpoint began */
    atomic_bool is_urgent;     /* something will run out of room without a checkpoint */
    atomic_uint n_slips;       /* batches that did not follow the one before them */
    int64_t (*wall_ms)(void);
} Relay;

void relay_init(Relay *relay, const Wiring *wiring, Mail *mail, size_t log_limit, int64_t (*wall_ms)(void));
void relay_clear(Relay *relay);

/* ---- For the warden, on lanes ---- */

void relay_publish(Relay *relay, Channel *channel, Batch *batch, Nanos now);
void relay_consumed(Relay *relay, Excerpt tuples, uint32_t units);
void relay_post_notes(Relay *relay, const Task *sender, const Note *notes, size_t count, Nanos now);
void relay_ticked(Relay *relay, Post *post);
void relay_urge(Relay *relay);
void post_set_voiced(Post *post, bool is_voiced);

/* Sends the epoch's markers, and copies its trail as it then is. Returns its log's `n_added`. */
uint64_t relay_mark(Relay *relay, Post *post, uint64_t epoch, Trail *trail, Nanos now);

/* Appends a Position for each input: where it is, or where its latest marker was. */
void post_copy_inputs(Post *post, bool at_markers, Buffer *out);

/* ---- For whoever holds the ward's lock ---- */

/* Takes a letter of its kinds, of the view in force. A malformed one fails its scanner. */
void relay_receive(Relay *relay, Letter *letter, Nanos now);

/* No batch then passes in or out of any task, and no log is shortened. */
void relay_close(Relay *relay, Nanos now);
void post_close_inlets(Post *post, Nanos now);

/* Takes its voice, empties its log, and has it go on from `trail`. */
void post_restart(Post *post, const Trail *trail, uint64_t life);

/* For a task that is to run here. Batches of an earlier seating that it holds are no longer its to execute.
 */
void relay_open_inlets(Relay *relay, Post *post, const Plan *plan, uint64_t seating);

/* Sends again, from its log, what its receivers lack. The error tells of a durable log that is damaged. */
bool relay_open_outlets(Relay *relay, Post *post, const Plan *plan, Nanos now, GError **error);

void post_trim(Post *post, uint64_t n_added, uint64_t spare_epoch);
void post_describe(Post *post, Offer *offer);

/* NULL unless it has one that holds anything. The caller owns the result. */
Offer *post_offer_journal(const Post *post, uint32_t rank);
