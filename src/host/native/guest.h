/* One task of a C component inside the worker: turns the engine's work into calls of its library's driver,
 * and what that answers into tuples and notes. The lane that has claimed it makes the calls. */
#pragma once

#include "base/biased_lock.h"
#include "base/log.h"
#include "engine/outbox.h"
#include "engine/work.h"
#include "host/host.h"
#include "host/trace.h"
#include "sdk/abi.h"

/* Timers go by the wall clock, which may be set. */
#define GUEST_LONGEST_ALARM_MS 60000

/* A bolt's input. Its key is its ticket. */
typedef struct {
    LedgerEntry entry;
    Lineage lineage;
    Meter *meter;
} GuestInput;

typedef struct Porter Porter;

typedef struct {
    /* Fixed. */
    const HostContext *context;
    Task *task;
    const bora_module *module;
    const Driver *driver;
    const char *const *words;
    char *name;             /* in the log */
    char *handshake;        /* kept after the first open only if there may be another */
    const Stream **streams; /* by their place in the handshake */
    uint32_t n_streams;
    Trace *trace;   /* NULL without topology.debug */
    Porter *porter; /* may be NULL */
    bool counts_acks;

    bora_task *inner; /* NULL unless it is open */
    char *open_error;
    Throttle warnings;
    GError *refusal;      /* of the emit in hand */
    GError *time_refusal; /* the latest */
    bool has_keys;
    bool owes_whole; /* a snapshot has failed, and taken the list of changes with it */
    bool has_warned_of_holding;

    /* The lane holds the lock only inside the port's calls, so that the flusher can send what waits while the
     * component blocks. */
    BiasedLock lock;
    Outbox outbox;

    /* The time, read afresh only as often as the component is slow. */
    Nanos now;
    atomic_bool was_held_up; /* in this turn, so the flusher has marked it slow */
    atomic_bool is_slow;
    atomic_bool
        is_watched; /* it is slow, traced or sampled for the event log, so its calls take the long way */

    GuestInput current; /* its key is 0 unless it is being executed, and is neither settled nor held */
    uint64_t last_ticket;
    uint32_t n_prompt_acks; /* of inputs that were not held; the turn counts them */
    Ledger held;
    Buffer parents; /* scratch */

    Buffer ids;         /* of a spout's trees, as uint64_t, at the places that the tracker knows them by */
    Buffer free_places; /* uint32_t */
    uint32_t n_emits;
    uint32_t n_births;
    atomic_int awaited_fd; /* or -1 */
} Guest;

/* Borrows its arguments. See handshake.h for who may call. */
void guest_init(Guest *guest, Task *task, const HostContext *context, const bora_module *module,
                const char *const *words, CustomGrouper custom);

/* Does any work of its task, and reports it done. Returns the time. If it is not open after a WORK_START or a
 * WORK_RESTORE, it has aborted the worker. */
Nanos guest_work(Guest *guest, const Work *work);

/* Any thread: the descriptor that a spout waited for is ready. */
void guest_end_wait(Guest *guest, int fd);

void guest_close(Guest *guest);

/* For whoever acts in its lane's place. */
void guest_set_pace(Guest *guest, bool is_slow);
void guest_flush(Guest *guest, bool aged, Nanos now);

/* When to follow up the driver's `pause`. */
static inline Nanos guest_alarm_after(int64_t delay_ms, Nanos now)
{
    return delay_ms >= 0 ? now + MIN(delay_ms, GUEST_LONGEST_ALARM_MS) * MILLISECOND : NEVER;
}

/* The flusher's thread. */
void guest_flush_overdue(Guest *guest);

/* What the port and the porter share. */

static inline Nanos guest_read_time(Guest *guest)
{
    return guest->is_slow ? guest->now = clock_now() : guest->now;
}

/* Makes it the current input, whose meter has been set. */
static inline void guest_take_input(Guest *guest, uint64_t ticket, const Batch *batch, const Row *row)
{
    guest->current.entry.key = ticket;
    guest->current.entry.since = guest->now;
    lineage_init(&guest->current.lineage, batch, row);
}

/* The top of the stack of free places among the ids, which it makes at least `count` deep.
 */
static inline const uint32_t *guest_free_places(Guest *guest, uint32_t count)
{
    while (BUFFER_COUNT(&guest->free_places, uint32_t) < count) {
        *BUFFER_PUSH(&guest->free_places, uint32_t) = (uint32_t)BUFFER_COUNT(&guest->ids, uint64_t);
        buffer_extend(&guest->ids, sizeof(uint64_t));
    }
    return BUFFER_ITEMS(&guest->free_places, uint32_t) + BUFFER_COUNT(&guest->free_places, uint32_t);
}

static inline void guest_count_births(Guest *guest, uint32_t count)
{
    guest->free_places.length -= count * sizeof(uint32_t);
    guest->n_births += count;
}

/* These two are for the holder of the lock, and neither trace nor sample. */
void guest_send(Guest *guest, const Outgoing *outgoing);
void guest_ack_if_current(Guest *guest, uint64_t ticket);

/* After emitting, without the lock. */
static inline void guest_await_relief(Guest *guest)
{
    if (task_is_swamped(guest->task)) {
        task_await_relief(guest->task);
        guest->now = clock_now();
    }
}

/* Its context is a Guest. */
extern const Port guest_port;
int64_t guest_wall_clock(void *guest);
