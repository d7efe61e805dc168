/* What a C component inside the worker asks of it. */
#include "host/native/guest.h"

#include "base/hints.h"
#include "engine/events.h"
#include "engine/timing.h"
#include "host/native/guest_time.h"

/* Inputs. libbora gives only the tickets of those that it has not settled. */

static inline GuestInput *input_of(Guest *guest, uint64_t ticket)
{
    GuestInput *input =
        ticket == guest->current.entry.key ? &guest->current : ledger_find(&guest->held, ticket);
    g_assert(input != NULL);
    return input;
}

static void hold(void *context, uint64_t ticket)
{
    Guest *guest = context;
    GuestInput *held = ledger_add(&guest->held, ticket, guest->current.entry.since);
    held->lineage = guest->current.lineage;
    held->meter = guest->current.meter;
    guest->current.entry.key = 0;
}

static inline void post_note(Guest *guest, NoteKind kind, const Lineage *input, Nanos now)
{
    if (input->count > 0) {
        biased_lock_take(&guest->lock);
        outbox_note(&guest->outbox, kind, input, now);
        biased_lock_release(&guest->lock);
    }
}

RARE static void settle_any(Guest *guest, uint64_t ticket, bool is_ack)
{
    GuestInput *input = input_of(guest, ticket);
    NoteKind kind = is_ack ? NOTE_ACK : NOTE_FAIL;
    Nanos now = guest_read_time(guest);
    /* This may end the last tree, in a tick or a timer that has more to emit. */
    if (input != &guest->current)
        atomic_store_explicit(&guest->task->is_entrusted, true, memory_order_relaxed);
    post_note(guest, kind, &input->lineage, now);
    if (is_ack && input == &guest->current)
        guest->n_prompt_acks++;
    else if (guest->counts_acks && is_ack)
        meter_acked(input->meter, now - input->entry.since, 1);
    else if (guest->counts_acks)
        meter_add(input->meter, COUNT_FAILED, 1);
    if (guest->trace != NULL && guest->counts_acks)
        trace_settled(guest->trace, ticket, kind, now - input->entry.since);
    if (guest->trace != NULL)
        trace_forget(guest->trace, ticket);

    lineage_clear(&input->lineage);
    if (input == &guest->current)
        input->entry.key = 0;
    else
        ledger_remove(&guest->held, &input->entry);
}

static void settle(void *context, uint64_t ticket, bool is_ack)
{
    Guest *guest = context;
    GuestInput *input = &guest->current;
    if (guest->is_watched || !is_ack || ticket != input->entry.key || input->lineage.count > 1) {
        settle_any(guest, ticket, is_ack);
        return;
    }
    input->entry.key = 0;
    guest->n_prompt_acks++;
    post_note(guest, NOTE_ACK, &input->lineage, guest->now);
}

void guest_ack_if_current(Guest *guest, uint64_t ticket)
{
    GuestInput *input = &guest->current;
    if (input->entry.key != ticket)
        return;
    outbox_note(&guest->outbox, NOTE_ACK, &input->lineage, guest->now);
    lineage_clear(&input->lineage);
    input->entry.key = 0;
    guest->n_prompt_acks++;
}

/* Emitting */

RARE static void refuse(Guest *guest, Lineage *const *parents, size_t n_parents)
{
    outbox_spoil(&guest->outbox, parents, n_parents, guest->now);
    if (throttle_admit(&guest->warnings, guest->now))
        log_warn(guest->name, "an emit was refused, and what it came from has failed: %s",
                 guest->refusal->message);
    g_clear_error(&guest->refusal);
}

static inline bool emit_child(Guest *guest, const Emission *emission, Lineage *const *parents,
                              size_t n_parents)
{
    if (outbox_emit(&guest->outbox, emission, parents, n_parents, guest->now, &guest->refusal))
        return true;
    refuse(guest, parents, n_parents);
    return false;
}

RARE static bool emit_anchored(Guest *guest, const Outgoing *outgoing, const Emission *emission)
{
    guest->parents.length = 0;
    for (size_t i = 0; i < outgoing->n_anchors; i++) {
        Lineage *parent = &input_of(guest, outgoing->anchors[i])->lineage;
        if (parent->count > 0)
            *BUFFER_PUSH(&guest->parents, Lineage *) = parent;
    }
    return emit_child(guest, emission, BUFFER_ITEMS(&guest->parents, Lineage *),
                      BUFFER_COUNT(&guest->parents, Lineage *));
}

static ALWAYS_INLINE bool emit_root(Guest *guest, uint64_t id, const Emission *emission)
{
    uint32_t place = guest_free_places(guest, 1)[-1];
    BUFFER_ITEMS(&guest->ids, uint64_t)[place] = id;
    guest_count_births(guest, 1);
    bool is_sent = outbox_emit_root(&guest->outbox, emission, place, guest->now, &guest->refusal);
    if (!is_sent)
        refuse(guest, NULL, 0);
    if (guest->trace != NULL)
        trace_birth(guest->trace, place, outbox_latest_root(&guest->outbox), emission);
    return is_sent;
}

static void log_event(Guest *guest, const Outgoing *outgoing)
{
    Buffer id = {0};
    value_put_integer(&id, (int64_t)outgoing->id);
    events_log(&guest->outbox, outgoing->values, outgoing->is_tracked ? value_at(&id, 0) : NULL,
               wall_clock_ms(), guest->now);
    buffer_clear(&id);
}

static ALWAYS_INLINE bool send_tuple(Guest *guest, const Outgoing *outgoing, const Emission *emission)
{
    guest->n_emits++;
    if (outgoing->is_tracked)
        return emit_root(guest, outgoing->id, emission);
    if (outgoing->n_anchors == 1 && outgoing->anchors[0] == guest->current.entry.key)
        return emit_child(guest, emission, &(Lineage *){&guest->current.lineage}, 1);
    return emit_anchored(guest, outgoing, emission);
}

RARE static void send_watched(Guest *guest, const Outgoing *outgoing, const Emission *emission)
{
    guest_read_time(guest);
    bool is_sent = send_tuple(guest, outgoing, emission);
    if (is_sent && guest->trace != NULL)
        trace_emit(guest->trace, &guest->outbox, emission);
    if (is_sent && events_sample(&guest->outbox))
        log_event(guest, outgoing);
}

RARE static void send_at(Guest *guest, const Outgoing *outgoing, const Emission *emission)
{
    guest_time_switch(guest, time_from_sdk(outgoing->envelope));
    send_watched(guest, outgoing, emission);
    guest_time_switch(guest, guest->task->timing->current);
}

static void emit(void *context, const Outgoing *outgoing)
{
    Guest *guest = context;
    const Emission emission = {guest->streams[outgoing->stream], outgoing->values, outgoing->direct_task};
    biased_lock_take(&guest->lock);
    if (outgoing->envelope != NULL)
        send_at(guest, outgoing, &emission);
    else if (guest->is_watched)
        send_watched(guest, outgoing, &emission);
    else
        send_tuple(guest, outgoing, &emission);
    biased_lock_release(&guest->lock);
    guest_await_relief(guest);
}

void guest_send(Guest *guest, const Outgoing *outgoing)
{
    send_tuple(guest, outgoing, &(Emission){guest->streams[outgoing->stream], outgoing->values, 0});
}

/* The rest */

static void write_log(void *guest, bora_level level, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    log_write((LogLevel)level, ((Guest *)guest)->name, "%s", valid);
}

static void report(void *context, const char *error)
{
    Guest *guest = context;
    g_autofree char *valid = g_utf8_make_valid(error, -1);
    log_error(guest->name, "%s", valid);
    atomic_fetch_add(&guest->task->errors, 1);
    guest->context->report_error(guest->context->worker, guest->task->component->id, valid);
    if (guest->inner == NULL && guest->open_error == NULL)
        guest->open_error = g_steal_pointer(&valid);
}

static void metric(void *guest, const char *name, double value)
{
    task_set_measure(((Guest *)guest)->task, span_of(name), value);
}

int64_t guest_wall_clock(G_GNUC_UNUSED void *guest)
{
    return wall_clock_ms();
}

const Port guest_port = {
    sizeof(Port), emit, hold, settle, write_log, report, metric, guest_wall_clock, NULL, guest_time_answer};
