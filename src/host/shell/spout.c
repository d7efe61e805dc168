/* The spout's side of multilang: one command at a time, which the child answers with any emits and a sync. */
#include "host/shell/dialogue.h"
#include "sdk/protocol.h"
#include "tuple/json_write.h"

typedef struct {
    Dialogue dialogue;
    bool child_is_active;
    bool in_turn;
    bool polling;
    Nanos turn_began;
    uint32_t n_emits; /* in this turn */
    uint32_t n_births;
    Command rest; /* COMMAND_REST or COMMAND_FINISH, if it has said so in this turn */
    Work poll;
    /* Each pending message id, at the place that the tracker knows it by. NULL where free, or
     * where the id is a dead child's: its successor never emitted it, and may crash if told of it. */
    GPtrArray *message_ids;
    Buffer free_places; /* uint32_t */
} Spout;

static void spout_init(Dialogue *dialogue)
{
    ((Spout *)dialogue)->message_ids = g_ptr_array_new_with_free_func(g_free);
}

static void spout_clear(Dialogue *dialogue)
{
    Spout *spout = (Spout *)dialogue;
    g_ptr_array_unref(spout->message_ids);
    buffer_clear(&spout->free_places);
}

static uint32_t keep_message_id(Spout *spout, const Value *id)
{
    Value *copy = g_memdup2(id, value_size(id));
    if (spout->free_places.length == 0) {
        g_ptr_array_add(spout->message_ids, copy);
        return spout->message_ids->len - 1;
    }
    spout->free_places.length -= sizeof(uint32_t);
    uint32_t place = BUFFER_ITEMS(&spout->free_places, uint32_t)[BUFFER_COUNT(&spout->free_places, uint32_t)];
    spout->message_ids->pdata[place] = copy;
    return place;
}

/* The caller frees the result. */
static Value *take_message_id(Spout *spout, uint32_t place)
{
    *BUFFER_PUSH(&spout->free_places, uint32_t) = place;
    return g_steal_pointer(&spout->message_ids->pdata[place]);
}

static void begin_turn(Spout *spout, Nanos now)
{
    dialogue_await_answer(&spout->dialogue, now);
    spout->in_turn = true;
    spout->turn_began = now;
    spout->n_emits = spout->n_births = 0;
    spout->rest = COMMAND_NONE;
}

static void end_poll(Spout *spout, Nanos now)
{
    const Work *poll = &spout->poll;
    uint32_t calls = spout->dialogue.is_binary ? poll->count : 1;
    work_done(poll, MIN(spout->n_emits, calls), spout->n_emits < calls && spout->n_births < poll->room, now);
    if (spout->rest == COMMAND_REST)
        work_rest(poll->task, NEVER);
    else if (spout->rest == COMMAND_FINISH)
        work_finish(poll->task);
}

static void end_turn(Spout *spout, Nanos now)
{
    Task *task = spout->dialogue.task;
    outbox_post_notes(&spout->dialogue.outbox, now);
    if (spout->polling)
        end_poll(spout, now);
    else if (spout->in_turn) /* the engine's work ended when the command was sent */
        meter_add(&task->meters[meter_of_rest(task->component)], COUNT_BUSY,
                  (uint64_t)(now - spout->turn_began));
    spout->in_turn = spout->polling = false;
    spout->dialogue.awaited_since = NEVER;
}

/* `id` may be NULL. */
static void send_json(Spout *spout, const char *command, const Value *id)
{
    Buffer *out = &spout->dialogue.to_child;
    buffer_append_text(out, "{\"id\":");
    if (id != NULL)
        json_write(id, out);
    else
        buffer_append_text(out, "\"\"");
    buffer_append_text(out, ",\"command\":\"");
    buffer_append_text(out, command);
    buffer_append_text(out, "\"}");
    dialogue_end_message(&spout->dialogue);
}

static void send_activity(Spout *spout, Nanos now)
{
    if (spout->dialogue.is_binary)
        record_put_bare(&spout->dialogue.to_child,
                        spout->child_is_active ? RECORD_ACTIVATE : RECORD_DEACTIVATE);
    else
        send_json(spout, spout->child_is_active ? "activate" : "deactivate", NULL);
    begin_turn(spout, now);
}

static void send_poll(Spout *spout, const Work *work, Nanos now)
{
    if (spout->dialogue.is_binary) {
        Buffer *out = &spout->dialogue.to_child;
        size_t record = record_begin(out, RECORD_NEXT);
        value_put_integer(out, work->count);
        value_put_integer(out, work->room);
        record_end(out, record, 2);
    } else {
        send_json(spout, "next", NULL);
    }
    begin_turn(spout, now);
    spout->polling = true;
    spout->poll = *work;
}

/* The caller frees the result, which is NULL if the child is not to be told. */
static Value *end_tree(Spout *spout, Outcome outcome)
{
    Value *id = take_message_id(spout, outcome.message);
    if (id != NULL && spout->dialogue.trace != NULL)
        trace_outcome(spout->dialogue.trace, outcome, id);
    return id;
}

/* These return how many outcomes they took. */

static uint32_t send_outcome(Spout *spout, const Work *work, Nanos now)
{
    g_autofree Value *id = end_tree(spout, *work->outcomes);
    if (id != NULL) {
        send_json(spout, work->outcomes->kind == OUTCOME_ACKED ? "ack" : "fail", id);
        begin_turn(spout, now);
    }
    return 1;
}

static uint32_t send_outcomes(Spout *spout, const Work *work, Nanos now)
{
    Buffer *out = &spout->dialogue.to_child;
    bool are_acks = work->outcomes->kind == OUTCOME_ACKED;
    size_t record = record_begin(out, are_acks ? RECORD_ACKED : RECORD_FAILED);
    uint32_t taken = 0;
    uint32_t n_ids = 0;
    do {
        g_autofree Value *id = end_tree(spout, work->outcomes[taken]);
        if (id != NULL)
            buffer_append(out, id, value_size(id));
        n_ids += id != NULL;
    } while (++taken < work->count && (work->outcomes[taken].kind == OUTCOME_ACKED) == are_acks &&
             out->length < DIALOGUE_MOST_UNWRITTEN);
    record_end(out, record, n_ids);
    begin_turn(spout, now);
    return taken;
}

static void take_work(Spout *spout, const Work *work, Nanos now)
{
    if (work->kind == WORK_POLL)
        send_poll(spout, work, now);
    else if (work->kind == WORK_OUTCOMES)
        work_done(work, (spout->dialogue.is_binary ? send_outcomes : send_outcome)(spout, work, now), false,
                  now);
    else
        work_done(work, 1, false, now);
}

static void spout_advance(Dialogue *dialogue, Nanos now, Nanos *deadline)
{
    Spout *spout = (Spout *)dialogue;
    Work work;
    while (!spout->in_turn) {
        /* Not on the engine's word alone, because each new child must be activated too. */
        if (spout->child_is_active != dialogue->task->spout.active) {
            spout->child_is_active = !spout->child_is_active;
            send_activity(spout, now);
        } else if (dialogue_next_work(dialogue, now, &work, deadline)) {
            take_work(spout, &work, now);
        } else {
            return;
        }
    }
}

static bool spout_emit(Dialogue *dialogue, const Message *message, const Emission *emission, Nanos now,
                       GError **error)
{
    Spout *spout = (Spout *)dialogue;
    spout->n_emits++;
    spout->n_births += message->id != NULL;
    if (message->id == NULL)
        return emission != NULL && outbox_emit(&dialogue->outbox, emission, NULL, 0, now, error);
    uint32_t place = keep_message_id(spout, message->id);
    bool sent = emission != NULL && outbox_emit_root(&dialogue->outbox, emission, place, now, error);
    if (emission == NULL)
        outbox_fail_root(&dialogue->outbox, place, now);
    if (dialogue->trace != NULL)
        trace_birth(dialogue->trace, place, outbox_latest_root(&dialogue->outbox), emission);
    return sent;
}

static bool spout_command(Dialogue *dialogue, const Message *message, Nanos now)
{
    Spout *spout = (Spout *)dialogue;
    if (message->kind == COMMAND_SYNC && spout->in_turn) {
        orders_passed(dialogue);
        end_turn(spout, now);
    } else if (message->kind == COMMAND_REST || message->kind == COMMAND_FINISH) {
        spout->rest = message->kind;
    } else if (message->kind == COMMAND_WAKE) {
        work_rest(dialogue->task, 0);
    } else {
        return message->kind == COMMAND_SYNC;
    }
    return true;
}

static void spout_child_ended(Dialogue *dialogue, Nanos now)
{
    Spout *spout = (Spout *)dialogue;
    end_turn(spout, now);
    work_rest(dialogue->task, 0);
    spout->child_is_active = false;
    for (unsigned i = 0; i < spout->message_ids->len; i++)
        g_clear_pointer(&spout->message_ids->pdata[i], g_free);
}

static void spout_forget(Dialogue *dialogue, Nanos now)
{
    Spout *spout = (Spout *)dialogue;
    spout_child_ended(dialogue, now);
    g_ptr_array_set_size(spout->message_ids, 0);
    spout->free_places.length = 0;
}

static void spout_follow_order(Dialogue *dialogue, bool is_sent, Nanos now)
{
    if (is_sent)
        begin_turn((Spout *)dialogue, now);
}

static bool spout_is_through(Dialogue *dialogue, G_GNUC_UNUSED Nanos now, G_GNUC_UNUSED Nanos *deadline)
{
    return !((Spout *)dialogue)->in_turn;
}

/* As on Storm, what a child emits between turns waits for the next, and so for credit and max.spout.pending.
 * A binary one emits only in turns, but wakes between them. */
static bool spout_listens(const Dialogue *dialogue)
{
    return ((const Spout *)dialogue)->in_turn || dialogue->is_binary;
}

static uint32_t spout_backlog(const Dialogue *dialogue)
{
    return ((const Spout *)dialogue)->in_turn ? 1 : 0;
}

const Role spout_role = {
    .size = sizeof(Spout),
    .init = spout_init,
    .clear = spout_clear,
    .listens = spout_listens,
    .backlog = spout_backlog,
    .advance = spout_advance,
    .emit = spout_emit,
    .command = spout_command,
    .child_ended = spout_child_ended,
    .follow_order = spout_follow_order,
    .is_through = spout_is_through,
    .forget = spout_forget,
};
