/* The spout's side of multilang: one command at a time, which the child answers with any emits and a sync. */
#include "host/shell/dialogue.h"
#include "tuple/json_write.h"

typedef struct {
    Dialogue dialogue;
    bool child_is_active;
    bool in_turn;
    bool polling;
    bool emitted; /* in this turn */
    Work poll;
    /* The JSON of each pending message id, at the place that the tracker knows it by. NULL where free, or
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
    Buffer json = {0};
    json_write(id, &json);
    buffer_append_byte(&json, '\0');
    if (spout->free_places.length == 0) {
        g_ptr_array_add(spout->message_ids, json.data);
        return spout->message_ids->len - 1;
    }
    spout->free_places.length -= sizeof(uint32_t);
    uint32_t place = BUFFER_ITEMS(&spout->free_places, uint32_t)[BUFFER_COUNT(&spout->free_places, uint32_t)];
    spout->message_ids->pdata[place] = json.data;
    return place;
}

/* The caller frees the result. */
static char *take_message_id(Spout *spout, uint32_t place)
{
    *BUFFER_PUSH(&spout->free_places, uint32_t) = place;
    return g_steal_pointer(&spout->message_ids->pdata[place]);
}

static void begin_turn(Spout *spout, const char *command, const char *id, Nanos now)
{
    Buffer *out = &spout->dialogue.to_child;
    buffer_append_text(out, "{\"id\":");
    buffer_append_text(out, id != NULL ? id : "\"\"");
    buffer_append_text(out, ",\"command\":\"");
    buffer_append_text(out, command);
    buffer_append_text(out, "\"}");
    dialogue_end_message(&spout->dialogue);
    dialogue_await_answer(&spout->dialogue, now);
    spout->in_turn = true;
    spout->emitted = false;
}

static void end_turn(Spout *spout, Nanos now)
{
    outbox_post_notes(&spout->dialogue.outbox, now);
    if (spout->polling)
        work_done(&spout->poll, spout->emitted ? 1 : 0, !spout->emitted, now);
    spout->in_turn = spout->polling = false;
    spout->dialogue.awaited_since = NEVER;
}

static void take_work(Spout *spout, const Work *work, Nanos now)
{
    if (work->kind == WORK_POLL) {
        begin_turn(spout, "next", NULL, now);
        spout->polling = true;
        spout->poll = *work;
        return;
    }
    if (work->kind == WORK_OUTCOMES) {
        g_autofree char *id = take_message_id(spout, work->outcomes->message);
        if (id != NULL && spout->dialogue.trace != NULL)
            trace_outcome(spout->dialogue.trace, *work->outcomes, id);
        if (id != NULL)
            begin_turn(spout, work->outcomes->kind == OUTCOME_ACKED ? "ack" : "fail", id, now);
    }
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
            begin_turn(spout, spout->child_is_active ? "activate" : "deactivate", NULL, now);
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
    spout->emitted = true;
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
    if (!value_is_text(message->command, "sync"))
        return false;
    if (((Spout *)dialogue)->in_turn)
        end_turn((Spout *)dialogue, now);
    return true;
}

static void spout_child_ended(Dialogue *dialogue, Nanos now)
{
    Spout *spout = (Spout *)dialogue;
    end_turn(spout, now);
    spout->child_is_active = false;
    for (unsigned i = 0; i < spout->message_ids->len; i++)
        g_clear_pointer(&spout->message_ids->pdata[i], g_free);
}

/* As on Storm, what a child emits between turns waits for the next, and so for credit and max.spout.pending.
 */
static bool spout_listens(const Dialogue *dialogue)
{
    return ((const Spout *)dialogue)->in_turn;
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
};
