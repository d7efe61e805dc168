/* What a task should do next. The lane that has claimed it asks, has the host do it, and reports back.
 *
 * Work comes in turns of about FLOW_LATENCY, so that credit, ticks, acks and the lane's other tasks never
 * wait long behind a slow component. */
#pragma once

#include "engine/task.h"

/* Java switches on these numbers. */
typedef enum {
    WORK_START,      /* open or prepare */
    WORK_FLUSH,      /* publish all held output, then call task_output_sent */
    WORK_TUPLES,     /* execute `count` tuples of `batch`, from `first` */
    WORK_TICK,       /* execute a tick tuple */
    WORK_POLL,       /* call nextTuple up to `count` times, while fewer than `room` trees have been born */
    WORK_OUTCOMES,   /* call ack or fail for `count` outcomes */
    WORK_ACTIVATE,   /* a spout */
    WORK_DEACTIVATE, /* a spout */
    WORK_STOP,       /* the engine has stopped: ask for no more */
    WORK_ERRAND,     /* whatever the host wanted when it called task_request_errand */
    WORK_CLOSE,      /* clean up a task that keeps its thread. Another lane will give it a new WORK_START */
    WORK_LEAVE,      /* the lane has been retired: ask for no more */
    WORK_ALARM,      /* the time given to work_set_alarm has come */
    WORK_NOTIFY, /* `time` is complete: see timing.h. With a `count` of 1, the code may still send at it */

    /* The rest come only from a warden. */

    /* Let the code finish with all that it has been given, and publish all its output. Then pass its state to
     * work_save, as `count` asks: a SnapshotKind. Nothing may be emitted between the two. `used` is the kind
     * that was taken, which may be whole where changes would do; `ran_dry` says that it failed, which the
     * host reports. A bolt with a twin must then begin its shuffles anew, as at its start. */
    WORK_SNAPSHOT,
    /* Give the code `piece`, of a snapshot of the kind in `count`. These follow WORK_START, in the order in
     * which they were saved. If the code refuses one, the host aborts the worker. */
    WORK_RESTORE,
    /* Close the code, and drop its held inputs, its message ids and its unsent output. Nothing of it may be
     * emitted, acked or failed afterwards. A WORK_START may follow at any time, for a fresh instance. */
    WORK_RESET,
    /* For a task that is split: finish what has been dealt, and make it whole. */
    WORK_JOIN,
} WorkKind;

/* Java repeats these. */
typedef enum {
    SNAPSHOT_NONE, /* only finish and publish */
    SNAPSHOT_WHOLE,
    SNAPSHOT_CHANGES, /* since the last snapshot or restore */
} SnapshotKind;

typedef struct {
    WorkKind kind;
    Task *task;
    Nanos began;
    uint32_t count;
    uint32_t first;
    uint32_t room;
    bool aged;               /* for a flush: the output has waited long enough, though the task is not idle */
    const Batch *batch;      /* borrowed until work_done */
    const Outcome *outcomes; /* the same */
    Span piece;              /* the same */
    Buffer *saved;           /* for work_save */
    Time time;               /* only for a task that has a Timing */
} Work;

/* During WORK_SNAPSHOT: copies one piece of the state, which a WORK_RESTORE will bring back as it is. */
void work_save(const Work *work, Span piece);

/* Takes the first of the pieces that were saved so. Returns false unless a whole one starts `rest`. */
bool work_take_piece(Span *rest, Span *piece);

/* A busy lane flushes a little before the flusher would, which keeps that thread off the outbox's lock. */
static inline bool work_has_aged_output(const Task *task, Nanos now)
{
    Nanos since = atomic_load(&task->output_since);
    return since != 0 && now - since >= FLOW_LATENCY * 3 / 4;
}

/* Returns false if the task has nothing to do, having lowered *deadline to when that changes by time alone.
 * Any other change wakes its shard. */
bool work_next(Task *task, Nanos now, Work *work, Nanos *deadline);

/* For a host that can take no other work just now, and may have some outstanding. */
bool work_next_reset(Task *task, Nanos now, Work *work);

/* The host got through `used` of the work's count, and may stop early for any reason. For a poll, `used`
 * counts the calls that emitted, and `ran_dry` says that the last call did not. A spout's host posts its
 * notes before this, so that the engine knows how many trees are pending. A bolt's host may put off
 * WORK_CLOSE with `ran_dry`: the bolt gets other work for a while, and then the same offer. */
void work_done(const Work *work, uint32_t used, bool ran_dry, Nanos now);

/* Whether a task that must leave its thread is ready for WORK_CLOSE. From the first call a spout is
 * deactivated, and gets only the outcomes of its pending trees, so that its successor need not repeat them.
 */
bool work_may_close(Task *task, Nanos now);

/* For a host whose turns only hand tuples on: how many its component really takes in about FLOW_LATENCY. */
void work_cap_turns(Task *task, uint32_t cap);

/* Gets a bolt one WORK_ALARM at that time, or once it may emit and has no tuples. NEVER cancels it. */
void work_set_alarm(Task *task, Nanos time);

/* After work_done: the spout is not polled before `until`, unless a tree fails. 0 ends a rest. */
void work_rest(Task *task, Nanos until);

/* The same for good, since its input has ended. */
void work_finish(Task *task);
