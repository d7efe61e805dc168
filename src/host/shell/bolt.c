/* The bolt's side of multilang: tuples and heartbeats to the child; anchors, acks and fails from it. */
#include "engine/engine.h"
#include "host/shell/dialogue.h"
#include "host/shell/window.h"
#include "sdk/protocol.h"
#include "tuple/json_digits.h"
#include "tuple/json_write.h"

#define HEARTBEAT_PERIOD SECOND
#define HEARTBEAT_ID "-1"
/* Inputs in no tree are remembered only to notice a double ack. Many children never ack them at all. */
#define MOST_UNTRACKED 16384
#define MOST_EXPIRED 16384
/* How long a checkpoint waits for a child that has gone quiet without having shown that it is through. */
#define PATIENCE SECOND

/* Its key is its number in the window. */
typedef struct {
    LedgerEntry entry;
    Lineage lineage;
    Meter *meter; /* of its stream */
} Input;

typedef struct {
    Dialogue dialogue;
    Window window;
    uint64_t id_base; /* an input's id is this plus its number, so ids look unique, as Storm's do */
    Ledger tracked;
    Ledger untracked;
    uint64_t forgotten; /* an input up to this number may have been dropped unsettled */
    uint64_t finished;  /* the child is through with the inputs up to this number */
    uint64_t
        tick_number; /* a mention of this input, or a later one, shows that it has reached the last tick */
    uint64_t tick_syncs; /* so do this many more answers to heartbeats */
    Nanos heartbeat_at;
    Nanos last_progress; /* when the child last spoke of its latest tuple, or answered a heartbeat */
    Buffer parents;      /* scratch: Lineage pointers */
    Input *last_parent;  /* of the emit that has just been heard; may be NULL */
    Origin origin;       /* of the tuples that the envelope is for */
    Buffer envelope;     /* scratch: what is written around each tuple of a run */
    Nanos last_settled;
    bool follows_order; /* one is pending, or has only just ended */
    bool has_synced;
    bool is_holder; /* the last checkpoint waited for its inputs in vain */
    bool has_warned_of_holding;
} Bolt;

static void start_numbering(Bolt *bolt)
{
    window_init(&bolt->window, bolt->dialogue.task->component->shedding.patience);
    bolt->id_base = random_next(&bolt->dialogue.outbox.random) >> 2;
    bolt->dialogue.reached = bolt->forgotten = bolt->finished = bolt->tick_syncs = 0;
    bolt->heartbeat_at = 0;
    bolt->has_synced = false;
}

static void bolt_init(Dialogue *dialogue)
{
    Bolt *bolt = (Bolt *)dialogue;
    ledger_init(&bolt->tracked, sizeof(Input));
    ledger_init(&bolt->untracked, sizeof(Input));
    start_numbering(bolt);
    /* Until its child is ready, so that even with no input that gets to open and close. */
    atomic_store(&dialogue->task->is_entrusted, true);
}

/* Inputs */

static void drop_input(Bolt *bolt, Input *input)
{
    Ledger *ledger = input->lineage.count > 0 ? &bolt->tracked : &bolt->untracked;
    if (bolt->dialogue.trace != NULL)
        trace_forget(bolt->dialogue.trace, input->entry.key);
    lineage_clear(&input->lineage);
    ledger_remove(ledger, &input->entry);
}

static void forget_input(Bolt *bolt, Input *input)
{
    bolt->forgotten = MAX(bolt->forgotten, input->entry.key);
    drop_input(bolt, input);
}

/* So that a child that never acks costs bounded memory. A few are kept however old, since another bolt may be
 * resetting their trees' time-outs. */
static void forget_expired_inputs(Bolt *bolt, Nanos now)
{
    Input *oldest = NULL;
    while (bolt->tracked.count > MOST_EXPIRED && (oldest = ledger_oldest(&bolt->tracked)) != NULL &&
           (now - oldest->entry.since) / 2 > bolt->dialogue.task->engine->message_timeout)
        forget_input(bolt, oldest);
}

/* The number of the input with this id, or 0 if none was ever sent. */
static uint64_t input_number(const Bolt *bolt, const Value *id)
{
    uint64_t parsed = 0;
    if (id != NULL && value_is_integer(id)) {
        parsed = (uint64_t)value_integer(id);
    } else if (id != NULL && id->type == VALUE_TEXT && value_span(id).length <= 19) {
        Span digits = value_span(id);
        const char *end = digits.start + digits.length;
        if (json_gather_digits(digits.start, end, &parsed) != end)
            return 0;
    }
    uint64_t number = parsed - bolt->id_base;
    return number <= bolt->window.sent ? number : 0;
}

/* Children take tuples in order, so the time since its last progress went into this one, if that had arrived.
 */
static void count_work(Bolt *bolt, const Input *input, Nanos now)
{
    meter_add(input->meter, COUNT_BUSY, (uint64_t)(now - MAX(bolt->last_progress, input->entry.since)));
    bolt->last_progress = now;
}

/* Inputs wait long enough to leave the cache, and children mostly speak of them in order. */
static void prefetch_input(const Bolt *bolt, const Input *input)
{
    const Input *next =
        ledger_newer(input->lineage.count > 0 ? &bolt->tracked : &bolt->untracked, &input->entry);
    if (next != NULL) {
        __builtin_prefetch(next);
        __builtin_prefetch(&next->meter);
    }
}

/* Returns NULL, having warned if that is the child's fault, unless the id is of an unsettled input. */
static Input *find_input(Bolt *bolt, const Value *id, const char *complaint, Nanos now)
{
    uint64_t number = input_number(bolt, id);
    window_tuple_mentioned(&bolt->window, number, now);
    Input *input = ledger_find(&bolt->tracked, number);
    if (input == NULL)
        input = ledger_find(&bolt->untracked, number);
    if (input != NULL && number == bolt->window.confirmed) {
        count_work(bolt, input, now);
        prefetch_input(bolt, input);
    }
    if (input != NULL)
        return input;
    bool is_order = id != NULL && value_is_text(id, ORDER_TUPLE_ID);
    if (is_order && !bolt->dialogue.orders.has_spoken)
        orders_passed(&bolt->dialogue);
    bool excused =
        number != 0 ? number <= bolt->forgotten : is_order || (id != NULL && value_is_text(id, HEARTBEAT_ID));
    if (!excused)
        dialogue_warn(&bolt->dialogue, now, complaint, id);
    return NULL;
}

/* To the child */

static void send_heartbeat(Bolt *bolt, Nanos now)
{
    if (bolt->dialogue.is_binary) {
        record_put_bare(&bolt->dialogue.to_child, RECORD_HEARTBEAT);
    } else {
        buffer_append_text(&bolt->dialogue.to_child,
                           "{\"comp\":null,\"tuple\":[],\"task\":-1,\"stream\":\"__heartbeat\","
                           "\"id\":\"" HEARTBEAT_ID "\"}");
        dialogue_end_message(&bolt->dialogue);
    }
    dialogue_await_answer(&bolt->dialogue, now);
    window_heartbeat_sent(&bolt->window);
}

/* Fills the envelope, and returns where in it the values go. The id follows it. */
static size_t address(Bolt *bolt, const char *component, int64_t task, const char *stream)
{
    bolt->origin = (Origin){component, task, stream};
    Buffer *out = &bolt->envelope;
    out->length = 0;
    buffer_append_text(out, "{\"comp\":");
    json_write_text((Span){component, strlen(component)}, out);
    buffer_append_text(out, ",\"tuple\":");
    size_t gap = out->length;
    buffer_append_text(out, ",\"task\":");
    json_write_integer(task, out);
    buffer_append_text(out, ",\"stream\":");
    json_write_text((Span){stream, strlen(stream)}, out);
    buffer_append_text(out, ",\"id\":\"");
    return gap;
}

/* Numbers the next tuple, and takes its lineage. Returns whether a heartbeat should follow it. */
static bool admit(Bolt *bolt, const Value *values, Lineage lineage, uint32_t meter, Nanos now)
{
    uint64_t number = bolt->window.sent + 1;
    if (bolt->untracked.count == MOST_UNTRACKED)
        forget_input(bolt, ledger_oldest(&bolt->untracked));
    Input *input = ledger_add(lineage.count > 0 ? &bolt->tracked : &bolt->untracked, number, now);
    input->lineage = lineage;
    input->meter = &bolt->dialogue.task->meters[meter];
    if (bolt->dialogue.trace != NULL)
        trace_input(bolt->dialogue.trace, number, bolt->origin, values, &lineage);
    atomic_store_explicit(&bolt->dialogue.task->is_entrusted, true, memory_order_relaxed);
    return window_tuple_sent(&bolt->window, now);
}

static void send_tuple(Bolt *bolt, size_t gap, const Value *values, Lineage lineage, uint32_t meter,
                       Nanos now)
{
    bool wants_heartbeat = admit(bolt, values, lineage, meter, now);
    Buffer *out = &bolt->dialogue.to_child;
    buffer_append(out, bolt->envelope.data, gap);
    json_write(values, out);
    buffer_append(out, bolt->envelope.data + gap, bolt->envelope.length - gap);
    json_write_integer((int64_t)(bolt->id_base + bolt->window.sent), out);
    buffer_append_text(out, "\"}");
    dialogue_end_message(&bolt->dialogue);
    if (wants_heartbeat)
        send_heartbeat(bolt, now);
}

static bool has_room(const Bolt *bolt)
{
    return window_has_room(&bolt->window) && bolt->dialogue.to_child.length < DIALOGUE_MOST_UNWRITTEN;
}

/* Returns how many it sent. */
static uint32_t send_tuples(Bolt *bolt, const Work *work, Nanos now)
{
    const Batch *batch = work->batch;
    const Component *source = work->task->engine->tasks[batch->source]->component;
    const Stream *stream = NULL;
    size_t gap = 0;
    uint32_t meter = 0;
    uint32_t sent = 0;
    for (; sent < work->count && has_room(bolt); sent++) {
        const Row *row = batch_row(batch, work->first + sent);
        if (stream == NULL || stream->index != row->stream) {
            stream = source->streams->pdata[row->stream];
            gap = address(bolt, source->id, batch->source, stream->id);
            meter = meter_of_input(work->task->component, source, row->stream);
        }
        Lineage lineage;
        lineage_init(&lineage, batch, row);
        send_tuple(bolt, gap, batch_values(batch, row), lineage, meter, now);
    }
    return sent;
}

/* The same as one record, which ends where the stream changes. */
static uint32_t send_record(Bolt *bolt, const Work *work, Nanos now)
{
    const Batch *batch = work->batch;
    const Row *rows = batch_row(batch, work->first);
    const Component *source = work->task->engine->tasks[batch->source]->component;
    bolt->origin =
        (Origin){source->id, batch->source, ((const Stream *)source->streams->pdata[rows->stream])->id};
    uint32_t meter = meter_of_input(work->task->component, source, rows->stream);

    Buffer *out = &bolt->dialogue.to_child;
    size_t record = record_begin(out, RECORD_TUPLES);
    value_put_span(out, VALUE_TEXT, span_of(bolt->origin.component));
    value_put_span(out, VALUE_TEXT, span_of(bolt->origin.stream));
    value_put_integer(out, batch->source);
    value_put_integer(out, (int64_t)(bolt->id_base + bolt->window.sent + 1));
    uint32_t sent = 0;
    bool wants_heartbeat = false;
    do {
        const Value *values = batch_values(batch, &rows[sent]);
        Lineage lineage;
        lineage_init(&lineage, batch, &rows[sent]);
        wants_heartbeat |= admit(bolt, values, lineage, meter, now);
        buffer_append(out, values, value_size(values));
    } while (++sent < work->count && rows[sent].stream == rows->stream && has_room(bolt));
    record_end(out, record, 4 + sent);
    if (wants_heartbeat)
        send_heartbeat(bolt, now);
    return sent;
}

static void send_tick_tuple(Bolt *bolt, Nanos now)
{
    Buffer values = {0};
    value_begin(&values, VALUE_LIST);
    value_put_integer(&values, bolt->dialogue.task->tick_period / SECOND);
    value_end_container(&values, 0, 1);
    send_tuple(bolt, address(bolt, "__system", -1, "__tick"), value_at(&values, 0), (Lineage){0},
               meter_of_rest(bolt->dialogue.task->component), now);
    buffer_clear(&values);
}

/* One at a time, unless a twin must get the same. Ticks that take longer than their period would pile up, and
 * shut out the tuples. */
static void send_tick(Bolt *bolt, Nanos now)
{
    Window *window = &bolt->window;
    if (bolt->tick_syncs > 0 && window->confirmed < bolt->tick_number &&
        bolt->dialogue.task->component->protection.mode != MODE_ACTIVE)
        return;
    bolt->tick_number = window->sent + 1;
    if (bolt->dialogue.is_binary)
        record_put_bare(&bolt->dialogue.to_child, RECORD_TICK);
    else
        send_tick_tuple(bolt, now);
    if (window->last_heartbeat < bolt->tick_number)
        send_heartbeat(bolt, now);
    bolt->tick_syncs = window_unanswered(window);
}

static void keep_heartbeats(Bolt *bolt, Nanos now, Nanos *deadline)
{
    if (now >= bolt->heartbeat_at) {
        if (bolt->heartbeat_at != 0)
            send_heartbeat(bolt, now);
        bolt->heartbeat_at = now + HEARTBEAT_PERIOD;
        forget_expired_inputs(bolt, now);
    }
    *deadline = MIN(*deadline, bolt->heartbeat_at);
}

static void bolt_advance(Dialogue *dialogue, Nanos now, Nanos *deadline)
{
    Bolt *bolt = (Bolt *)dialogue;
    /* One among the pieces of a restore would tell the child that they had ended. */
    if (!bolt->follows_order)
        keep_heartbeats(bolt, now, deadline);
    dialogue->reached = bolt->window.confirmed;

    bolt->window.is_paced = atomic_load(&dialogue->task->engine->pacer.is_on);
    work_cap_turns(dialogue->task, bolt->window.size / 4);
    Work work;
    while (has_room(bolt) && dialogue_next_work(dialogue, now, &work, deadline)) {
        uint32_t sent = 0;
        if (work.kind == WORK_TICK)
            send_tick(bolt, now);
        else if (work.kind == WORK_TUPLES)
            sent = dialogue->is_binary ? send_record(bolt, &work, now) : send_tuples(bolt, &work, now);
        work_done(&work, sent, false, now);
    }
    if (bolt->follows_order && !orders_are_pending(&dialogue->orders)) {
        bolt->follows_order = false;
        keep_heartbeats(bolt, now, deadline);
    }
    if (bolt->finished == bolt->window.sent && !bolt->follows_order)
        atomic_store(&dialogue->task->is_entrusted, false);
}

/* Orders */

static void bolt_follow_order(Dialogue *dialogue, bool is_sent, Nanos now)
{
    Bolt *bolt = (Bolt *)dialogue;
    /* A binary child answers the order's own record as it would a heartbeat. */
    if (is_sent && dialogue->is_binary) {
        dialogue_await_answer(dialogue, now);
        window_heartbeat_sent(&bolt->window);
    } else {
        send_heartbeat(bolt, now);
    }
    /* This one starts a restored child's timers, or ends the wait for a sign of life. */
    if (is_sent)
        bolt->heartbeat_at = MAX(now, 1);
    bolt->follows_order = true;
    bolt->last_settled = now;
}

static bool has_patience(const Bolt *bolt, Nanos now, Nanos *deadline)
{
    if (now - bolt->last_settled >= PATIENCE)
        return false;
    *deadline = MIN(*deadline, bolt->last_settled + PATIENCE);
    return true;
}

/* Heartbeats are answered in order, but perhaps not by the thread that works on the tuples. So a child that
 * remembers nothing must also have settled those. */
static bool bolt_is_through(Dialogue *dialogue, Nanos now, Nanos *deadline)
{
    Bolt *bolt = (Bolt *)dialogue;
    bool only_acks = !bolt->has_synced && bolt->window.sent > 0 && bolt->finished == bolt->window.sent;
    if (window_unanswered(&bolt->window) > 0 && (!only_acks || has_patience(bolt, now, deadline))) {
        dialogue_await_answer(dialogue, now);
        return false;
    }
    bool holds = bolt->tracked.count > 0 && protection_is_stateless(&dialogue->task->component->protection);
    if (holds && !bolt->is_holder && has_patience(bolt, now, deadline))
        return false;
    bolt->is_holder = holds;
    if (holds && !bolt->has_warned_of_holding)
        bolt->has_warned_of_holding = host_warn_of_held_inputs(dialogue->task);
    return true;
}

/* From the child */

static void add_parent(Bolt *bolt, const Value *id, Nanos now)
{
    Input *input = find_input(bolt, id, "an emit lost an anchor that is unknown or already settled", now);
    bolt->last_parent = input;
    if (input != NULL && input->lineage.count > 0)
        *BUFFER_PUSH(&bolt->parents, Lineage *) = &input->lineage;
}

static bool bolt_emit(Dialogue *dialogue, const Message *message, const Emission *emission, Nanos now,
                      GError **error)
{
    Bolt *bolt = (Bolt *)dialogue;
    bolt->parents.length = 0;
    bolt->last_parent = NULL;
    if (message->anchors != NULL && message->anchors->type == VALUE_LIST) {
        const Value *id = value_first(message->anchors);
        for (uint32_t left = value_count(message->anchors); left > 0; left--, id = value_next(id))
            add_parent(bolt, id, now);
    } else if (message->anchors != NULL) {
        add_parent(bolt, message->anchors, now);
    }

    Lineage **parents = BUFFER_ITEMS(&bolt->parents, Lineage *);
    size_t n_parents = BUFFER_COUNT(&bolt->parents, Lineage *);
    if (emission != NULL && outbox_emit(&dialogue->outbox, emission, parents, n_parents, now, error))
        return true;
    outbox_spoil(&dialogue->outbox, parents, n_parents, now);
    return false;
}

static void settle(Bolt *bolt, NoteKind kind, Input *input, Nanos now)
{
    if (input == NULL)
        return;
    bolt->finished = MAX(bolt->finished, input->entry.key);
    bolt->last_settled = now;
    bool counts = bolt->dialogue.task->engine->topology->has_ackers;
    if (counts && kind == NOTE_ACK)
        meter_acked(input->meter, now - input->entry.since, 1);
    else if (counts)
        meter_add(input->meter, COUNT_FAILED, 1);
    if (counts && bolt->dialogue.trace != NULL)
        trace_settled(bolt->dialogue.trace, input->entry.key, kind, now - input->entry.since);
    outbox_note(&bolt->dialogue.outbox, kind, &input->lineage, now);
    drop_input(bolt, input);
}

static bool bolt_command(Dialogue *dialogue, const Message *message, Nanos now)
{
    Bolt *bolt = (Bolt *)dialogue;
    if (message->kind == COMMAND_EMIT_AND_ACK) {
        settle(bolt, NOTE_ACK, bolt->last_parent, now);
    } else if (message->kind == COMMAND_ACK) {
        settle(bolt, NOTE_ACK,
               find_input(bolt, message->id, "ack of a tuple that is unknown or already settled", now), now);
    } else if (message->kind == COMMAND_FAIL) {
        settle(bolt, NOTE_FAIL,
               find_input(bolt, message->id, "fail of a tuple that is unknown or already settled", now), now);
    } else if (message->kind == COMMAND_SYNC) {
        window_heartbeat_answered(&bolt->window, now);
        bolt->has_synced = true;
        bolt->tick_syncs -= bolt->tick_syncs > 0;
        bolt->finished = MAX(bolt->finished, bolt->window.confirmed);
        dialogue->awaited_since = NEVER;
        bolt->last_progress = now;
    } else {
        return false;
    }
    return true;
}

static void bolt_child_ended(Dialogue *dialogue, Nanos now)
{
    Bolt *bolt = (Bolt *)dialogue;
    while (bolt->tracked.count > 0)
        settle(bolt, NOTE_FAIL, ledger_oldest(&bolt->tracked), now);
    while (bolt->untracked.count > 0)
        drop_input(bolt, ledger_oldest(&bolt->untracked));
    window_clear(&bolt->window);
    start_numbering(bolt);
}

static void bolt_forget(Dialogue *dialogue, Nanos now)
{
    Bolt *bolt = (Bolt *)dialogue;
    while (bolt->tracked.count > 0)
        drop_input(bolt, ledger_oldest(&bolt->tracked));
    bolt_child_ended(dialogue, now);
}

static void bolt_clear(Dialogue *dialogue)
{
    Bolt *bolt = (Bolt *)dialogue;
    while (bolt->tracked.count > 0)
        drop_input(bolt, ledger_oldest(&bolt->tracked));
    ledger_clear(&bolt->tracked);
    ledger_clear(&bolt->untracked);
    window_clear(&bolt->window);
    buffer_clear(&bolt->parents);
    buffer_clear(&bolt->envelope);
}

static bool bolt_listens(const Dialogue *dialogue)
{
    (void)dialogue;
    return true;
}

static uint32_t bolt_backlog(const Dialogue *dialogue)
{
    return window_unconfirmed(&((const Bolt *)dialogue)->window);
}

const Role bolt_role = {
    .size = sizeof(Bolt),
    .init = bolt_init,
    .clear = bolt_clear,
    .listens = bolt_listens,
    .backlog = bolt_backlog,
    .advance = bolt_advance,
    .emit = bolt_emit,
    .command = bolt_command,
    .child_ended = bolt_child_ended,
    .follow_order = bolt_follow_order,
    .is_through = bolt_is_through,
    .forget = bolt_forget,
};
