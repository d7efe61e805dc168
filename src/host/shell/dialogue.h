/* The multilang protocol for one task, with no I/O and no clock: a child's text and the time go in; text for
 * the child, tuples and acks come out. It outlives its children. Its lane's thread makes every call. */
#pragma once

#include "base/log.h"
#include "engine/outbox.h"
#include "engine/work.h"
#include "host/host.h"
#include "host/shell/frames.h"
#include "host/shell/orders.h"
#include "host/trace.h"

/* No more tuples are written while this much waits for the pipe, so task ids and heartbeats overtake them. */
#define DIALOGUE_MOST_UNWRITTEN ((size_t)64 * 1024)

typedef enum {
    CHILD_ABSENT,
    CHILD_GREETED, /* it has yet to give its pid */
    CHILD_READY,
} ChildState;

/* What differs between a spout and a bolt. Each extends Dialogue with state of its own. */
typedef struct {
    size_t size;
    void (*init)(Dialogue *dialogue);
    void (*clear)(Dialogue *dialogue);
    /* Whether to take the child's messages now. */
    bool (*listens)(const Dialogue *dialogue);
    /* How many of the tuples or commands sent to it the child has yet to reach. */
    uint32_t (*backlog)(const Dialogue *dialogue);
    /* Gives a ready child the work that it has room for. */
    void (*advance)(Dialogue *dialogue, Nanos now, Nanos *deadline);
    /* `emission` is NULL for an emit that was refused. Returns whether the tuple was sent. */
    bool (*emit)(Dialogue *dialogue, const Message *message, const Emission *emission, Nanos now,
                 GError **error);
    /* Returns false for a command that it does not know. */
    bool (*command)(Dialogue *dialogue, const Message *message, Nanos now);
    void (*child_ended)(Dialogue *dialogue, Nanos now);

    /* An order has begun. `is_sent` says that the child has been told of it. */
    void (*follow_order)(Dialogue *dialogue, bool is_sent, Nanos now);
    /* Whether the child has finished with all that it had been given by then. */
    bool (*is_through)(Dialogue *dialogue, Nanos now, Nanos *deadline);
    /* In place of child_ended: it settles nothing, and keeps no message id. */
    void (*forget)(Dialogue *dialogue, Nanos now);
} Role;

extern const Role bolt_role;
extern const Role spout_role;

struct Dialogue {
    const Role *role;
    const HostContext *context;
    Task *task;
    char *name; /* in the log */
    char *handshake;
    const Stream *default_stream; /* may be NULL */
    Outbox outbox;
    Trace *trace; /* NULL without topology.debug */

    ChildState state;
    unsigned slow_starts; /* handshakes in a row that ran out of time */
    int64_t child_pid;    /* as it gave it, or 0 */
    Frames heard;
    Buffer to_child;     /* the caller removes what it writes */
    uint64_t reached;    /* how many of its inputs this child is known to have got to */
    Nanos timeout;       /* for any sign of life */
    Nanos awaited_since; /* NEVER while it owes no answer */
    bool is_binary;      /* it has chosen the binary protocol */
    bool lost_message;   /* one was garbled. It may have been an emit, so no later ack can be trusted */
    bool asks_task_ids;  /* its latest emit did, so it may be waiting for the answer */
    bool was_ignored;    /* the last advance did not hear it out */
    Throttle warnings;
    char *last_error;       /* that this child reported; may be NULL */
    bool *warned_of_fields; /* by stream */
    bool warned_of_metrics;
    Orders orders;
};

/* Borrows the task and the context. See handshake.h for who may call. */
Dialogue *dialogue_new(Task *task, const HostContext *context, CustomGrouper custom);
void dialogue_free(Dialogue *dialogue);

/* Whether a child should be started: the task has started, and has none. */
bool dialogue_wants_child(const Dialogue *dialogue);
void dialogue_child_started(Dialogue *dialogue, Nanos now);

/* Takes the child's last words from `heard`, and then fails the inputs that it did not settle. If the task
 * recovers, it is lost instead. */
void dialogue_child_ended(Dialogue *dialogue, Nanos now);

/* Once this is true, end any child and then call the other. */
bool dialogue_wants_reset(Dialogue *dialogue, Nanos now);
void dialogue_reset(Dialogue *dialogue, Nanos now);

/* Whether to read from the child into `heard`. Not reading is how it is held back. */
bool dialogue_listens(Dialogue *dialogue);

/* Acts on what was heard, takes work from the engine and flushes the outbox when it is time. Lowers *deadline
 * to when it next needs calling, unless the lane is woken or text moves. Returns false, with the reason, if
 * the child must be ended. */
bool dialogue_advance(Dialogue *dialogue, Nanos now, Nanos *deadline, GError **error);

/* For the roles and the orders. */

/* work_next, less the flushes, the orders and the stop, which are seen to elsewhere. */
bool dialogue_next_work(Dialogue *dialogue, Nanos now, Work *work, Nanos *deadline);

/* Ends a JSON message to the child. */
void dialogue_end_message(Dialogue *dialogue);
void dialogue_await_answer(Dialogue *dialogue, Nanos now);

/* Logs an error, and sends it to the master. */
void dialogue_report(Dialogue *dialogue, const char *error);

/* Its `msg`, for the caller to free. */
char *dialogue_text_of(const Message *message);

/* Logs, at a bounded rate, what the child did wrong, followed by the start of `subject` if that is not NULL.
 */
void dialogue_warn(Dialogue *dialogue, Nanos now, const char *complaint, const Value *subject);
