#include "host/shell/orders.h"

#include "host/shell/dialogue.h"
#include "sdk/protocol.h"
#include "tuple/json_write.h"

/* Starts a piece that is a JSON value, and ends with the version. A binary child's are saved as they are. */
#define JSON_MAGIC "BJS\1"
#define MOST_FATAL_ORDERS 3
#define REMEDY                                                                                       \
    "have it answer `snapshot` and `restore` as docs/multilang.md describes, or build it with this " \
    "release's libbora; or set its " PROTECTION_PREFIX "state to `none` if it need remember nothing"

static bool is_pending(const Orders *orders, WorkKind kind)
{
    return orders_are_pending(orders) && orders->work.kind == kind;
}

static bool awaits_state(const Orders *orders)
{
    return is_pending(orders, WORK_SNAPSHOT) && orders->work.count != SNAPSHOT_NONE;
}

static void complete(Orders *orders, uint32_t used, bool has_failed, Nanos now)
{
    const Work work = orders->work;
    orders->work.task = NULL;
    buffer_clear(&orders->piece);
    work_done(&work, used, has_failed, now);
}

static void give_up(Dialogue *dialogue, const char *cause)
{
    const HostContext *context = dialogue->context;
    if (dialogue->orders.is_hopeless)
        return;
    dialogue->orders.is_hopeless = true;
    dialogue_report(dialogue, cause);
    context->abort_worker(context->worker, dialogue->task->component->id, cause);
}

/* To the child */

/* A bolt gets a tuple, which any library hands on to its code. `state` is JSON, or empty. */
static void send_json(Dialogue *dialogue, const char *command, Span state)
{
    bool is_spout = dialogue->task->component->is_spout;
    Buffer *out = &dialogue->to_child;
    buffer_append_text(out, is_spout ? "{\"id\":\"\",\"command\":\""
                                     : "{\"comp\":\"__system\",\"task\":-1,\"id\":\"" ORDER_TUPLE_ID
                                       "\",\"stream\":\"__");
    buffer_append_text(out, command);
    buffer_append_text(out, !is_spout ? "\",\"tuple\":[" : state.length > 0 ? "\",\"state\":" : "\"");
    buffer_append(out, state.start, state.length);
    buffer_append_text(out, is_spout ? "}" : "]}");
    dialogue_end_message(dialogue);
}

static void ask_for_state(Dialogue *dialogue)
{
    const Orders *orders = &dialogue->orders;
    if (!dialogue->is_binary) {
        send_json(dialogue, "snapshot", span_of(""));
        return;
    }
    size_t record = record_begin(&dialogue->to_child, RECORD_SNAPSHOT);
    value_put_integer(&dialogue->to_child, orders->work.count == SNAPSHOT_CHANGES && !orders->owes_whole);
    record_end(&dialogue->to_child, record, 1);
}

static void give_state(Dialogue *dialogue, Span piece)
{
    size_t magic = strlen(JSON_MAGIC);
    bool is_json = piece.length > magic && memcmp(piece.start, JSON_MAGIC, magic) == 0;
    if (is_json == dialogue->is_binary)
        give_up(dialogue, is_json
                              ? "its snapshot was taken over JSON, but its child speaks the binary protocol: "
                                "set bora.multilang.binary to false, or start without the snapshot"
                              : "its child speaks JSON, but its snapshot was not taken over that: run the "
                                "code that took it, or start without the snapshot");
    else if (is_json)
        send_json(dialogue, "restore", (Span){piece.start + magic, piece.length - magic});
    else
        record_put_piece(&dialogue->to_child, RECORD_RESTORE, piece);
}

void orders_rewind_if_twinned(const Dialogue *dialogue)
{
    if (dialogue->task->component->protection.mode == MODE_ACTIVE)
        route_rewind(dialogue->task);
}

static void end_snapshot(Dialogue *dialogue, SnapshotKind kind, bool has_failed, Nanos now)
{
    outbox_flush(&dialogue->outbox, false, now);
    orders_rewind_if_twinned(dialogue);
    complete(&dialogue->orders, kind, has_failed, now);
}

void orders_begin(Dialogue *dialogue, const Work *work, Nanos now)
{
    Orders *orders = &dialogue->orders;
    orders->work = *work;
    orders->began = now;
    if (work->kind == WORK_RESET)
        return;
    if (work->kind == WORK_RESTORE)
        give_state(dialogue, work->piece);
    else if (awaits_state(orders))
        ask_for_state(dialogue);
    dialogue->role->follow_order(dialogue, work->kind == WORK_RESTORE || awaits_state(orders), now);
}

/* From the child */

void orders_passed(Dialogue *dialogue)
{
    if (awaits_state(&dialogue->orders))
        give_up(dialogue, "its child passed over a request for its state: " REMEDY);
}

static void await_state(Dialogue *dialogue, Nanos now, Nanos *deadline)
{
    Orders *orders = &dialogue->orders;
    dialogue_await_answer(dialogue, now);
    if (orders->has_spoken)
        return;
    /* Other messages keep a child alive, but are no answer. */
    if (dialogue->was_ignored)
        orders->began = now;
    if (now - orders->began >= dialogue->timeout)
        give_up(dialogue, "its child has not answered a request for its state within "
                          "topology.subprocess.timeout.secs: " REMEDY);
    else
        *deadline = MIN(*deadline, orders->began + dialogue->timeout);
}

void orders_advance(Dialogue *dialogue, Nanos now, Nanos *deadline)
{
    Orders *orders = &dialogue->orders;
    if (!orders_are_pending(orders) || orders->work.kind == WORK_RESET || orders->is_hopeless)
        return;
    if (awaits_state(orders))
        await_state(dialogue, now, deadline);
    else if (!dialogue->role->is_through(dialogue, now, deadline))
        return;
    else if (orders->work.kind == WORK_RESTORE)
        complete(orders, 0, false, now);
    else
        end_snapshot(dialogue, SNAPSHOT_NONE, false, now);
}

static bool says_more(const Message *message)
{
    return value_is(message->more, VALUE_TRUE);
}

static void save_piece(Orders *orders)
{
    work_save(&orders->work, buffer_span(&orders->piece));
    orders->piece.length = 0;
}

static void end_state(Dialogue *dialogue, SnapshotKind kind, Nanos now)
{
    dialogue->orders.owes_whole = kind == SNAPSHOT_NONE;
    dialogue->orders.n_fatal = 0;
    end_snapshot(dialogue, kind, kind == SNAPSHOT_NONE, now);
}

static void hear_json_state(Dialogue *dialogue, const Message *message, Nanos now)
{
    Orders *orders = &dialogue->orders;
    if (value_is(message->failed, VALUE_TRUE)) {
        end_state(dialogue, SNAPSHOT_NONE, now);
        return;
    }
    buffer_append_text(&orders->piece, JSON_MAGIC);
    json_write(message->state != NULL ? message->state : &(const Value){VALUE_NULL}, &orders->piece);
    save_piece(orders);
    if (!says_more(message))
        end_state(dialogue, SNAPSHOT_WHOLE, now);
}

static void hear_part(Dialogue *dialogue, const Message *message)
{
    if (!value_is(message->state, VALUE_BYTES)) {
        dialogue->lost_message = true;
        return;
    }
    buffer_append(&dialogue->orders.piece, value_span(message->state).start,
                  value_span(message->state).length);
    if (!says_more(message))
        save_piece(&dialogue->orders);
}

static void hear_saved(Dialogue *dialogue, const Value *kind, Nanos now)
{
    int64_t taken = kind != NULL && value_is_integer(kind) ? value_integer(kind) : -1;
    if (taken < SNAPSHOT_NONE || taken > dialogue->orders.work.count || dialogue->orders.piece.length > 0)
        dialogue->lost_message = true;
    else
        end_state(dialogue, (SnapshotKind)taken, now);
}

bool orders_hear(Dialogue *dialogue, const Message *message, Nanos now)
{
    if (message->kind == COMMAND_REFUSE) {
        g_autofree char *cause = dialogue_text_of(message);
        give_up(dialogue, *cause != '\0'                 ? cause
                          : dialogue->last_error != NULL ? dialogue->last_error
                                                         : "its child refused its snapshot");
        return true;
    }
    if (message->kind != COMMAND_SNAPSHOT && message->kind != COMMAND_STATE && message->kind != COMMAND_SAVED)
        return false;
    if (!awaits_state(&dialogue->orders)) {
        dialogue_warn(dialogue, now, "a snapshot that nobody asked for was ignored", NULL);
        return true;
    }
    dialogue->orders.has_spoken = true;
    if (message->kind == COMMAND_SNAPSHOT)
        hear_json_state(dialogue, message, now);
    else if (message->kind == COMMAND_STATE)
        hear_part(dialogue, message);
    else
        hear_saved(dialogue, message->state, now);
    return true;
}

/* Endings */

void orders_child_ended(Dialogue *dialogue, Nanos now)
{
    Orders *orders = &dialogue->orders;
    if (!orders_are_pending(orders) || orders->work.kind == WORK_RESET)
        return;
    bool is_restore = orders->work.kind == WORK_RESTORE;
    if ((is_restore || (awaits_state(orders) && !orders->has_spoken)) &&
        ++orders->n_fatal == MOST_FATAL_ORDERS)
        give_up(dialogue, is_restore
                              ? "its child keeps ending as it is given its state: mend its `restore`, or "
                                "start without the snapshot"
                              : "its child keeps ending as it is asked for its state: " REMEDY);
    /* One that may forget has nothing left to finish. */
    complete(orders, SNAPSHOT_NONE, orders->is_lost, now);
}

bool orders_want_reset(Dialogue *dialogue, Nanos now)
{
    Orders *orders = &dialogue->orders;
    Work reset;
    if (!is_pending(orders, WORK_RESET) && work_next_reset(dialogue->task, now, &reset)) {
        if (orders_are_pending(orders))
            complete(orders, SNAPSHOT_NONE, true, now);
        orders_begin(dialogue, &reset, now);
    }
    return is_pending(orders, WORK_RESET);
}

void orders_end_reset(Dialogue *dialogue, Nanos now)
{
    dialogue->orders.is_lost = dialogue->orders.owes_whole = false;
    complete(&dialogue->orders, 0, false, now);
}
