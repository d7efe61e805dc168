/* Emitting tuples; holding inputs and settling them. */
#include "sdk/task.h"

#include "base/hints.h"
#include "base/memory.h"
#include "sdk/protocol.h"

/* A tray's values take no more than this, so that they are still in the nearest cache when it is collected.
 */
#define MOST_TRAY_BYTES ((size_t)16 * 1024)

/* Emitting */

__attribute__((cold)) static void refuse_stream(bora_task *task, const char *stream)
{
    Fields ids = {arena_take(&task->scratch, task->place.n_outlets * sizeof(char *)), 0};
    for (uint32_t i = 0; i < task->place.n_outlets; i++) {
        if (strncmp(task->place.outlets[i].id, "__", 2) != 0)
            ids.names[ids.count++] = task->place.outlets[i].id;
    }
    task_set_error(task, BORA_ERROR_STREAM,
                   "the stream '%s' is not declared: the topology gives this component %s", stream,
                   fields_text(ids, &task->scratch));
}

/* Leaves the error for an emit that is_fit has refused, unless the task has one already. */
RARE static bora_status refuse_emit(bora_task *task, const Outlet *outlet, const char *stream)
{
    Draft *draft = &task->draft;
    if (task->call < CALL_EXECUTE)
        task_set_error(task, BORA_ERROR_USAGE, "`open`, `close`, `snapshot` and `restore` may not emit");
    else if (outlet == NULL)
        refuse_stream(task, stream);
    else if (draft->outer.length > 0)
        task_set_error(task, BORA_ERROR_USAGE, "a list or map is still open: call bora_end before emitting");
    else if (draft->inner.count != (uint32_t)outlet->fields.count)
        task_set_error(task, BORA_ERROR_COUNT,
                       "the stream '%s' has the fields %s, so it takes %d values, not %u", stream,
                       fields_text(outlet->fields, &task->scratch), outlet->fields.count, draft->inner.count);
    else if (draft->values.length - draft->start > PROTOCOL_MAX_TUPLE_BYTES)
        task_refuse_size(task, draft->values.length - draft->start);
    else
        task_set_error(task, BORA_ERROR_STREAM,
                       "the stream '%s' is taken by direct grouping: use bora_emit_direct", stream);
    draft_reset(draft);
    return task->status;
}

static inline bool is_fit(const bora_task *task, const Outlet *outlet, int direct_task)
{
    const Draft *draft = &task->draft;
    return task->status == BORA_OK && task->call >= CALL_EXECUTE && outlet != NULL &&
           draft->outer.length == 0 && draft->inner.count == (uint32_t)outlet->fields.count &&
           draft->values.length - draft->start <= PROTOCOL_MAX_TUPLE_BYTES &&
           (!outlet->is_direct || direct_task != 0);
}

static inline void end_tuple(Draft *draft)
{
    size_t start = draft->start;
    uint32_t count = draft->inner.count;
    uint8_t *list = draft->values.data + start;
    uint8_t *after_size = draft_put_length(list + 1, draft->values.length - start - 5);
    draft_put_length(after_size, count);
    *list = VALUE_LIST;
}

static bora_status emit_by_port(bora_task *task, const Outlet *outlet, int direct_task)
{
    Draft *draft = &task->draft;
    end_tuple(draft);
    task_hand_over_tray(task);
    const Outgoing outgoing = {
        .values = value_at(&draft->values, draft->start),
        .stream = outlet->place,
        .stream_id = outlet->id,
        .direct_task = direct_task,
        .is_tracked = draft->is_tracked,
        .id = draft->id,
        .anchors = draft->has_own_anchors ? BUFFER_ITEMS(&draft->anchors, uint64_t) : &task->input.ticket,
        .n_anchors = draft->has_own_anchors ? BUFFER_COUNT(&draft->anchors, uint64_t) : task->has_input,
        .envelope = draft->has_time ? &draft->time : NULL,
    };
    task->port->emit(task->context, &outgoing);
    task->n_emits++;
    draft_rewind(draft);
    return BORA_OK;
}

RARE static bora_status empty_tray(bora_task *task)
{
    task_hand_over_tray(task);
    draft_rewind(&task->draft);
    return BORA_OK;
}

static ALWAYS_INLINE bora_status emit_by_tray(bora_task *task, const Outlet *outlet)
{
    Draft *draft = &task->draft;
    Tray *tray = task->tray;
    size_t end = draft->values.length;
    uint32_t n_slips = atomic_load_explicit(&tray->n_slips, memory_order_relaxed);
    tray->slips[n_slips++] =
        (Slip){draft->id, (uint32_t)draft->start, (uint16_t)outlet->place, draft->is_tracked};
    end_tuple(draft);
    atomic_store_explicit(&tray->n_slips, n_slips, memory_order_release);
    task->n_emits++;
    if (n_slips >= tray_room(tray) || end + VALUE_CONTAINER_HEADER > draft->values.capacity)
        return empty_tray(task);
    draft->start = end;
    draft->values.length = end + VALUE_CONTAINER_HEADER;
    draft->inner.count = 0;
    draft->is_tracked = false;
    return BORA_OK;
}

RARE static bora_status emit(bora_task *task, const Outlet *outlet, const char *stream, int direct_task)
{
    if (UNLIKELY(!is_fit(task, outlet, direct_task)))
        return refuse_emit(task, outlet, stream);
    const Draft *draft = &task->draft;
    bool has_usual_anchors = !draft->has_own_anchors && (task->has_input || task->call == CALL_NEXT);
    bool suits_tray = task->tray != NULL && has_usual_anchors && !draft->has_time && direct_task == 0 &&
                      draft->inner.count == outlet->slip_fields && draft->values.length <= MOST_TRAY_BYTES;
    return suits_tray ? emit_by_tray(task, outlet) : emit_by_port(task, outlet, direct_task);
}

bora_status bora_emit(bora_task *task)
{
    const Draft *draft = &task->draft;
    if (draft->inner.count == task->slip_fields && !task->is_unusual &&
        draft->values.length <= MOST_TRAY_BYTES)
        return emit_by_tray(task, task->default_outlet);
    return emit(task, task->default_outlet, "default", 0);
}

bora_status bora_emit_on(bora_task *task, const char *stream)
{
    return emit(task, place_outlet(&task->place, stream), stream, 0);
}

bora_status bora_emit_direct(bora_task *task, const char *stream, int task_id)
{
    const Outlet *outlet = place_outlet(&task->place, stream);
    if (outlet != NULL && !place_takes_directly(&task->place, outlet, task_id))
        task_set_error(
            task, BORA_ERROR_STREAM,
            "task %d does not take the stream '%s' by direct grouping: choose one with bora_tasks_of",
            task_id, stream);
    return emit(task, outlet, stream, task_id);
}

void bora_track(bora_task *task, uint64_t id)
{
    if (UNLIKELY(task->component.next == NULL)) {
        task_set_error(task, BORA_ERROR_USAGE, "bora_track is for spouts: a bolt anchors instead");
        return;
    }
    task->draft.is_tracked = true;
    task->draft.id = id;
}

/* Anchoring and acking by hand */

void bora_anchor(bora_task *task, const bora_tuple *tuple)
{
    if (tuple == NULL || tuple->task != task || (tuple == &task->input && !task->has_input)) {
        task_set_error(task, BORA_ERROR_USAGE,
                       "an anchor must be the task's input or a tuple that it holds: emit before acking");
        return;
    }
    task->is_unusual = task->draft.has_own_anchors = true;
    *BUFFER_PUSH(&task->draft.anchors, uint64_t) = tuple->ticket;
}

void bora_unanchor(bora_task *task)
{
    task->is_unusual = task->draft.has_own_anchors = true;
    task->draft.anchors.length = 0;
}

bora_tuple *bora_hold(bora_tuple *input)
{
    bora_task *task = input->task;
    if (input != &task->input || !task->has_input || task->held_copy != NULL) {
        task_set_error(task, BORA_ERROR_USAGE, "bora_hold takes the input of `execute`, and only once");
        return NULL;
    }
    task->is_unusual = true;
    task_reach_beyond_key(task);
    bora_tuple *held = memory_resize(NULL, sizeof *held + value_size(input->values));
    *held = *input;
    held->values = memcpy(held + 1, input->values, value_size(input->values));
    held->older = task->held;
    if (held->older != NULL)
        held->older->newer = held;
    task->held = task->held_copy = held;
    task_hand_over_tray(task);
    if (task->port->hold != NULL)
        task->port->hold(task->context, held->ticket);
    return held;
}

static void settle(bora_tuple **place, bool is_ack)
{
    bora_tuple *held = *place;
    if (held == NULL)
        return;
    bora_task *task = held->task;
    if (held == &task->input) {
        task_set_error(task, BORA_ERROR_USAGE,
                       "an input is acked when `execute` returns: to settle it by hand, hold it first");
        return;
    }
    for (size_t i = 0; i < BUFFER_COUNT(&task->draft.anchors, uint64_t); i++) {
        if (BUFFER_ITEMS(&task->draft.anchors, uint64_t)[i] == held->ticket)
            task_set_error(task, BORA_ERROR_USAGE,
                           "a tuple was settled while it anchors the next emit: emit first");
    }
    task_hand_over_tray(task);
    task->port->settle(task->context, held->ticket, is_ack && !held->is_spoilt && task->status == BORA_OK);

    *(held->newer != NULL ? &held->newer->older : &task->held) = held->older;
    if (held->older != NULL)
        held->older->newer = held->newer;
    if (held == task->held_copy) {
        task->has_input = false;
        task->held_copy = NULL;
    }
    free(held);
    *place = NULL;
}

void bora_ack(bora_tuple **held)
{
    settle(held, true);
}

void bora_fail(bora_tuple **held)
{
    settle(held, false);
}
