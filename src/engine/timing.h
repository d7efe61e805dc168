/* A task's logical time: what it may send, when it is to be notified, and the counts that it owes the
 * timekeeper.
 *
 * The code of an aware task is told the time of each piece of work, and its host says at which time it sends.
 * It gives up the right to a time only once all that it has sent has been published. An ordinary bolt knows
 * nothing of all this: see stamps.h. */
#pragma once

#include "engine/timekeeper.h"
#include "engine/work.h"

struct Timing {
    /* Fixed before the task starts. */
    Task *task;
    Timekeeper *keeper;
    Crossing *crossings;  /* by channel */
    struct Stamps *spare; /* owned; NULL unless it is a bolt that feeds another */

    struct Stamps *_Atomic stamps; /* those, until it turns out to know of time */

    /* Guarded by the timekeeper's lock. */
    uint64_t view;   /* that its code belongs to. Only the timekeeper's own counts */
    uint64_t marked; /* the latest checkpoint whose marker it has passed */
    Time awaited;    /* it is woken once this is complete */
    bool is_waiting; /* it has asked for a notification that is not yet done */
    bool is_listed;  /* among the waiters */
    Time held;       /* its earliest capability, for reports */
    Buffer sent;     /* scratch */

    /* It changes under that lock while the outbox is empty, or under the outbox's. */
    Time sending;

    atomic_bool has_news; /* what it awaited is complete */

    /* The claimant's. */
    Time current;  /* of the work in hand, or a spout's epoch: it may send at this or later. Or TIME_NONE */
    Time frontier; /* as last seen */
    Counts capabilities; /* 1 for each time at which it is to be notified, and may then send */
    Counts watches;      /* the same where it may not */
    Buffer owed;         /* Updates */
    bool must_look;      /* at the timekeeper, even if it owes nothing */
    bool is_awaited;     /* it owes what others are likely to be waiting for */
    bool has_just_executed;
    bool has_started;
    bool is_closing;
    bool is_tentative; /* its warden says so of the epoch in hand */
    bool is_restoring; /* what its code asks as it opens is replaced by what it had asked before */
};

Timing *timing_new(Task *task);
void timing_free(Timing *timing);

/* ---- For hosts, as the task's claimant ---- */

/* Before the task's code opens. */
void timing_make_aware(Timing *timing);

static inline bool timing_is_aware(const Timing *timing)
{
    return timing->stamps == NULL;
}

/* All that the task publishes from now on has this time, but for rows that timing_mark has given another.
 * Hold the outbox's lock. Before an aware bolt's code does any work but a flush, the host sets the work's
 * time. */
static inline void timing_set_sending(Timing *timing, Time time)
{
    timing->sending = time;
}

/* Just before that, for each batch that is being filled, unless the host publishes them instead. */
void timing_mark(const Timing *timing, Batch *batch);

/* These refuse with ERROR_INVALID. The message does not name the component. */

/* For a task that has no Timing. */
bool timing_refuse_untimed(GError **error);

bool timing_check_sending(const Timing *timing, Time time, GError **error);

/* Gets the bolt one WORK_NOTIFY, once no tuple with that time or an earlier one can come. If it has the right
 * to send at the time, it keeps that until then. If its work in hand has no time, it need have no such right.
 */
bool timing_notify_at(Timing *timing, Time time, GError **error);

/* A spout's epoch. UINT64_MAX closes its input. The host then sets what it is sending to `current`. */
bool timing_advance(Timing *timing, uint64_t epoch, GError **error);

Time timing_read_frontier(Timing *timing);

/* As in "7" or "7.2.0", or "none", for the caller to free. */
char *timing_text(Time time, uint32_t depth);

/* ---- For the engine ---- */

/* Of the notifications that it has asked for, or TIME_NONE. */
Time timing_earliest_request(const Timing *timing);

/* Before other work. Returns true with a WORK_NOTIFY or a WORK_FLUSH. */
bool timing_next(Timing *timing, Nanos now, Work *work, Nanos *deadline);

/* Whether it has something to tell the timekeeper once its output has left. */
bool timing_owes(const Timing *timing);

/* With each work that is offered. It gives that its time, and ends a run of tuples where the time changes. */
void timing_begin(Timing *timing, Work *work);
void timing_done(Timing *timing, const Work *work, uint32_t used);

/* The spout's input has ended. */
void timing_close(Timing *timing);

/* Under the outbox's lock: gives the batch its receiver's times, and counts its tuples. */
void timing_publish(Timing *timing, const Channel *channel, Batch *batch, Nanos now);

/* With the timekeeper's lock. It empties the buffer of Updates. */
void timing_commit(const Timing *timing, Buffer *updates);

/* Tells the timekeeper what it owes, if `may_commit`, and what it awaits. */
void timing_settle_up(Timing *timing, bool may_commit);

/* Appends an Update, or adds to the last if that is of the same count. */
void timing_add_update(Buffer *updates, uint32_t location, Time time, int64_t delta);
