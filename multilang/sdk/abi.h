/* How a task is driven, and how it answers. A worker, a program's main loop and the test harness all use
 * these two tables.
 *
 * A component's library carries its own copy of libbora, so between it and a worker they are an ABI. Within
 * one BORA_ABI_VERSION members are only appended, and each side looks at `size` before it uses a later one.
 */
#pragma once

#include "bora.h"
#include "tuple/value.h"

#include <stdatomic.h>

/* BORA_MODULE's symbol is this and the version. */
#define ABI_SYMBOL_PREFIX "bora_module_v"

/* A task's keyed state is in this many slices, numbered from 0. The component's own state follows them. */
#define STATE_SLICES 256
#define STATE_OWN STATE_SLICES

/* A task may be split into this many parts, each with an equal run of the slices. */
#define STATE_PARTS 64

/* The time of an emit that has another than its callback's. An input's is always NULL. */
typedef bora_time Envelope;

typedef enum {
    TIME_CURRENT,
    TIME_FRONTIER,
    TIME_DEPTH, /* as the epoch */
    /* These take the time. */
    TIME_CHECK, /* that it may send at it */
    TIME_NOTIFY_AT,
    TIME_ADVANCE,
    TIME_IS_TENTATIVE, /* as the epoch, 0 or 1 */
} TimeCall;

/* A bolt's input is known by a ticket, which its driver chooses. */
typedef struct {
    const Value *values; /* a list of exactly the stream's fields */
    uint32_t stream;     /* its place in the handshake's "streams" */
    const char *stream_id;
    int32_t direct_task; /* 0 unless the emit is direct */
    bool is_tracked;     /* a spout's, by `id` */
    uint64_t id;
    const uint64_t *anchors; /* tickets */
    size_t n_anchors;
    const Envelope *envelope;
} Outgoing;

/* The driver's side. Arguments are borrowed for the call, and text may not be well-formed. */
typedef struct {
    size_t size;
    void (*emit)(void *context, const Outgoing *outgoing);
    /* The input being executed will be settled later. NULL if that makes no difference. */
    void (*hold)(void *context, uint64_t ticket);
    void (*settle)(void *context, uint64_t ticket, bool is_ack);
    void (*log)(void *context, bora_level level, const char *text);
    void (*report)(void *context, const char *error);
    void (*metric)(void *context, const char *name, double value);
    int64_t (*now_ms)(void *context);

    /* Only a part's port has this. Its callback needs the whole task: returns once all earlier inputs are
     * done and the task has been gathered into the part. No other part runs until the callback ends. */
    void (*stand_alone)(void *context);

    /* Returns NULL, or why it is refused, which lasts until the next call. NULL where there is no logical
     * time. */
    const char *(*time)(void *context, TimeCall call, bora_time *time);
} Port;

#define PORT_HAS(port, member) ((port)->size >= offsetof(Port, member) + sizeof(port)->member)

#define TRAY_SLIPS 256

/* An emit that waits in a tray. Its values follow those of the slip before it. */
typedef struct {
    uint64_t id;     /* a spout's message id, or the ticket of the input to which a bolt's emit is anchored */
    uint32_t offset; /* of its values */
    uint16_t stream; /* as in Outgoing */
    bool is_tracked; /* the same */
} Slip;

/* During a run of calls, a task leaves its ordinary emits and acks here, which costs far less than a call of
 * the port for each. It has the tray collected before it uses the port's `emit`, `hold` or `settle`, so the
 * order of all is kept.
 *
 * The driver may collect from another thread while a callback blocks. It then sets `room` to 0 and has the
 * kernel order the task's accesses, as for base/biased_lock.h. So a task needs no fence: it adds to a count,
 * and then looks at `room`.
 *
 * Its layout is fixed: another needs other members of Driver. */
typedef struct {
    /* The driver's. Its context is the port's. Afterwards there are no slips. */
    void (*collect)(void *context);
    _Atomic uint32_t room; /* for slips; 0 asks for the run to end */

    /* The task's. */
    const uint8_t *values;
    _Atomic uint32_t n_slips;
    _Atomic uint64_t next_ticket; /* the run's inputs before this one are acked, unless held or settled */
    Slip slips[TRAY_SLIPS];
} Tray;

typedef struct {
    const bora_module *module;
    const char *const *words; /* the component's name, if it was given, and its arguments; ends with NULL */
    Span handshake;           /* multilang's, in JSON */
    const char *resources;
    const Port *port; /* it and `context` outlive the task */
    void *context;
} Opening;

/* What a spout asked for in `next`. */
typedef struct {
    enum {
        REST_NONE,
        REST_WAIT,
        REST_FINISH,
    } kind;
    int fd;             /* or -1 */
    int64_t timeout_ms; /* or -1 */
} Rest;

typedef void (*SnapshotSink)(void *context, Span bytes);

/* The task's side. One thread at a time calls it. */
typedef struct bora_driver {
    size_t size;
    /* NULL after a report. */
    bora_task *(*open)(const Opening *opening);
    void (*close)(bora_task *task);
    bool (*is_spout)(const bora_task *task);
    /* Whether a pause may emit what the inputs before it have left. */
    bool (*has_flush)(const bora_task *task);

    /* Says where the inputs after this come from. */
    void (*begin_run)(bora_task *task, Span component, Span stream, int32_t source_task);
    void (*execute)(bora_task *task, const Value *values, uint64_t ticket, const Envelope *envelope);
    void (*tick)(bora_task *task);

    Rest (*next)(bora_task *task);
    void (*outcome)(bora_task *task, uint64_t id, bool is_ack);
    void (*set_active)(bora_task *task, bool active);

    /* Follows each run of other calls: flushes, fires the timers that are due, and hands over metrics.
     * Returns in how many milliseconds to call it again, or -1. */
    int64_t (*pause)(bora_task *task);

    /* Gives the sink one slice, whole or as its changes since its last snapshot or restore; or nothing, if
     * there are none. Both return false after a report. A refused restore changes no keyed state. */
    bool (*snapshot)(bora_task *task, uint32_t slice, bool only_changes, SnapshotSink sink, void *context);
    bool (*restore)(bora_task *task, Span bytes);

    /* Whether, for all that the task has done so far, an input concerns only its own key. */
    bool (*may_split)(const bora_task *task);
    /* Makes a part, which ends with the task. Parts take `begin_run`, `execute` and `pause`, on different
     * threads at once. Meanwhile the task takes only `begin_run` and `part_of`. */
    bora_task *(*fork)(bora_task *task, uint32_t index, const Port *port, void *context);
    /* -1 if the input has no key. */
    int32_t (*part_of)(bora_task *task, const Value *values);
    /* Gives the task, or one of its parts, what the others have counted and hold. None may be running. */
    void (*gather)(bora_task *task);

    /* Runs of `execute`, `next` and `outcome`. Each makes from one call to `count`, and the driver collects
     * the tray after it. The inputs' tickets count up from the tray's. Returns how many were executed. */
    uint32_t (*execute_many)(bora_task *task, Tray *tray, const Value *const *inputs, uint32_t count);
    /* It ends early once there have been `count` emits, or when a call rests or emits nothing. Returns how
     * many calls emitted. */
    uint32_t (*next_many)(bora_task *task, Tray *tray, uint32_t count, Rest *rest, bool *ran_dry);
    /* It only looks at the tray's room. Returns how many it told. */
    uint32_t (*acked_many)(bora_task *task, const Tray *tray, const uint64_t *ids, uint32_t count);

    void (*notify)(bora_task *task, const bora_time *time);
} Driver;

#define DRIVER_HAS(driver, member) ((driver)->size >= offsetof(Driver, member) + sizeof(driver)->member)
