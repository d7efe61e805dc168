/* Opens and closes a task, and makes its component's callbacks. */
#include "sdk/task.h"

#include "base/hints.h"
#include "base/memory.h"
#include "sdk/promise.h"
#include "sdk/snapshot.h"

/* So that a crowd of timers does not keep inputs waiting. */
#define MOST_ALARMS_AT_ONCE 1024

/* Around a callback */

static inline void begin_call(bora_task *task, Call call)
{
    task->call = call;
    task->now_ms = NO_TIME;
}

RARE static bool tidy_up(bora_task *task)
{
    if (draft_is_begun(&task->draft))
        task_set_error(task, BORA_ERROR_USAGE,
                       "values were put but not emitted: call bora_emit after the last");
    bool went_well = task->status == BORA_OK;
    if (!went_well)
        task_report_error(task);
    task->status = BORA_OK;
    task->is_unusual = false;
    draft_reset(&task->draft);
    if (task->keys.home != NULL || task->keys.cursor != NULL)
        keys_leave(&task->keys);
    if (task->scratch.used > 0)
        arena_reset(&task->scratch);
    return went_well;
}

static inline bool is_tidy(const bora_task *task)
{
    return (task->draft.inner.count | task->draft.is_tracked | task->is_unusual | task->scratch.used) == 0;
}

/* For a callback that has no key of its own. Returns whether it went well. */
static inline bool end_keyless_call(bora_task *task)
{
    return is_tidy(task) || tidy_up(task);
}

static inline bool end_call(bora_task *task)
{
    return task->keys.home == NULL ? end_keyless_call(task) : tidy_up(task);
}

/* `callback` may be NULL. */
static bool make_call(bora_task *task, Call call, void (*callback)(bora_task *task))
{
    begin_call(task, call);
    if (callback != NULL)
        callback(task);
    return end_call(task);
}

/* Around a run of them */

static void take_tray(bora_task *task, Tray *tray)
{
    task->tray = tray;
    task->n_emits = 0;
    task->slip_fields = task->default_outlet != NULL ? task->default_outlet->slip_fields : UINT32_MAX;
    tray->values = task->draft.values.data;
}

static void leave_tray(bora_task *task)
{
    task->tray = NULL;
    task->slip_fields = UINT32_MAX;
    draft_rewind(&task->draft);
}

/* Opening and closing */

static bool is_spout(const bora_task *task)
{
    return task->component.next != NULL;
}

static bool has_flush(const bora_task *task)
{
    return task->component.flush != NULL;
}

static const char *list_components(bora_task *task, const bora_module *module)
{
    Fields names = {0};
    while (module->components[names.count] != NULL)
        names.count++;
    names.names = arena_take(&task->scratch, (size_t)names.count * sizeof(char *));
    for (int i = 0; i < names.count; i++)
        names.names[i] = module->components[i]->name != NULL ? module->components[i]->name : "";
    return fields_text(names, &task->scratch);
}

static void choose_component(bora_task *task, const bora_module *module, const char *name)
{
    if (!promise_find_code(module, name, &task->component))
        task_set_error(task, BORA_ERROR_USAGE, "%s%s%s: the second word of its command must be one of %s",
                       name != NULL ? "there is no component '" : "no component is named",
                       name != NULL ? name : "", name != NULL ? "'" : "", list_components(task, module));
}

static void check_role(bora_task *task)
{
    const Value *role = value_find(value_find(value_at(&task->place.handshake, 0), "bora"), "spout");
    if (is_spout(task) == (task->component.execute != NULL))
        task_set_error(task, BORA_ERROR_USAGE,
                       "a component needs either `next`, as a spout, or `execute`, as a bolt");
    else if (role != NULL && (role->type == VALUE_TRUE) != is_spout(task))
        task_set_error(task, BORA_ERROR_USAGE, "its code is a %s, so list it among the topology's %s",
                       is_spout(task) ? "spout" : "bolt", is_spout(task) ? "spouts" : "bolts");
}

static void keep_surroundings(bora_task *task, const Opening *opening)
{
    Arena *arena = &task->place.arena;
    const char *const *words = opening->words + (opening->words[0] != NULL);
    size_t count = 0;
    while (words[count] != NULL)
        count++;
    task->arguments = arena_take(arena, (count + 1) * sizeof(char *));
    for (size_t i = 0; i <= count; i++)
        task->arguments[i] = i < count ? arena_copy(arena, span_of(words[i])) : NULL;
    task->resources = arena_copy(arena, span_of(opening->resources));
    task->default_outlet = place_outlet(&task->place, "default");
    task->data = memory_zeroed(task->component.data_size);
}

static void free_task(bora_task *task)
{
    for (bora_tuple *held = task->held, *older; held != NULL; held = older) {
        older = held->older;
        free(held);
    }
    if (task->whole == task) {
        state_clear(&task->keys.state);
        free(task->data);
    }
    pthread_mutex_destroy(&task->lock);
    buffer_clear(&task->keys.key);
    buffer_clear(&task->metrics);
    buffer_clear(&task->saved);
    buffer_clear(&task->piece);
    buffer_clear(&task->setting_texts);
    draft_clear(&task->draft);
    arena_clear(&task->scratch);
    place_clear(&task->place);
    free(task);
}

static bora_task *open_task(const Opening *opening)
{
    bora_task *task = memory_zeroed(sizeof *task);
    task->port = opening->port;
    task->context = opening->context;
    task->input.task = task->whole = task;
    task->slip_fields = UINT32_MAX;
    pthread_mutex_init(&task->lock, NULL);
    draft_init(&task->draft);

    begin_call(task, CALL_OPEN);
    if (place_read(&task->place, opening->handshake)) {
        choose_component(task, opening->module, opening->words[0]);
        check_role(task);
        keep_surroundings(task, opening);
        keys_init(task);
    } else {
        task->place.component = "libbora";
        task_set_error(task, BORA_ERROR_USAGE,
                       "the handshake lacks the task's context: run this under Storm 2 or Bora");
    }
    if (task->status == BORA_OK && task->component.open != NULL)
        task->component.open(task);
    if (end_call(task))
        return task;
    free_task(task);
    return NULL;
}

static void close_task(bora_task *task)
{
    make_call(task, CALL_CLOSE, task->component.close);
    task_log_unreported(task);
    task_send_metrics(task);
    for (bora_task *part = task->next_part, *next; part != NULL; part = next) {
        next = part->next_part;
        free_task(part);
    }
    free_task(task);
}

/* Bolts */

static void begin_run(bora_task *task, Span component, Span stream, int32_t source_task)
{
    task->input.origin = place_origin(&task->place, component, stream);
    task->input.source_task = source_task;
    keys_begin_run(task);
}

static void begin_inputs(bora_task *task)
{
    task->call = CALL_EXECUTE;
    task->has_input = task->owes_flush = true;
}

/* Returns whether the input is still to be acked. */
RARE static bool end_execute(bora_task *task)
{
    bool went_well = tidy_up(task);
    bool is_left = task->has_input && task->held_copy == NULL;
    if (task->held_copy != NULL)
        task->held_copy->is_spoilt = !went_well;
    task->held_copy = NULL;
    task->has_input = true;
    if (is_left && !went_well) {
        task_hand_over_tray(task);
        task->port->settle(task->context, task->input.ticket, false);
    }
    return is_left && went_well;
}

/* The same. */
static inline bool call_execute(bora_task *task, const Value *values, uint64_t ticket)
{
    task->input.values = values;
    task->input.ticket = task->draft.id = ticket;
    task->now_ms = NO_TIME;
    task->component.execute(task, &task->input);
    /* A key that has a value stays as it is. */
    if (!is_tidy(task) || (task->keys.home != NULL && task->keys.home->value == NULL))
        return end_execute(task);
    task->keys.home = NULL;
    return true;
}

static void execute(bora_task *task, const Value *values, uint64_t ticket, const Envelope *envelope)
{
    (void)envelope;
    begin_inputs(task);
    if (call_execute(task, values, ticket))
        task->port->settle(task->context, ticket, true);
    task->has_input = false;
}

static uint32_t execute_many(bora_task *task, Tray *tray, const Value *const *inputs, uint32_t count)
{
    take_tray(task, tray);
    uint64_t ticket = atomic_load_explicit(&tray->next_ticket, memory_order_relaxed);
    if (task->keys.fields.count > 0)
        keys_foresee(task, inputs, count, ticket);
    begin_inputs(task);
    const Value *const *input = inputs;
    do {
        call_execute(task, *input++, ticket++);
        atomic_store_explicit(&tray->next_ticket, ticket, memory_order_release);
    } while (input < inputs + count && tray_room(tray) > 0);
    task->has_input = false;
    keys_forget_foreseen(&task->keys);
    leave_tray(task);
    return (uint32_t)(input - inputs);
}

static void tick(bora_task *task)
{
    make_call(task, CALL_OTHER, task->component.tick);
}

static void notify(bora_task *task, const bora_time *time)
{
    begin_call(task, CALL_OTHER);
    task->component.notify(task, *time);
    end_call(task);
}

static int64_t fire_timers(bora_task *task)
{
    int64_t now_ms = task->port->now_ms(task->context);
    for (unsigned budget = MOST_ALARMS_AT_ONCE; keys_take_due_timer(&task->keys, now_ms, &budget);)
        make_call(task, CALL_OTHER, task->component.timer);
    const Entry *earliest = state_earliest(&task->keys.state);
    if (earliest == NULL)
        return -1;
    now_ms = task->port->now_ms(task->context);
    return entry_due_ms(earliest) > now_ms ? entry_due_ms(earliest) - now_ms : 0;
}

static int64_t pause_task(bora_task *task)
{
    if (task->owes_flush && task->component.flush != NULL)
        make_call(task, CALL_OTHER, task->component.flush);
    task->owes_flush = false;
    int64_t delay_ms = state_earliest(&task->keys.state) != NULL ? fire_timers(task) : -1;
    if (task->has_unsent_metrics)
        task_send_metrics(task);
    return delay_ms;
}

/* Spouts */

static Rest next(bora_task *task)
{
    task->rest.kind = REST_NONE;
    begin_call(task, CALL_NEXT);
    task->component.next(task);
    end_call(task);
    return task->rest;
}

static void outcome(bora_task *task, uint64_t id, bool is_ack)
{
    void (*callback)(bora_task *, uint64_t) = is_ack ? task->component.acked : task->component.failed;
    if (callback == NULL)
        return;
    begin_call(task, CALL_OTHER);
    callback(task, id);
    end_call(task);
}

static uint32_t next_many(bora_task *task, Tray *tray, uint32_t count, Rest *rest, bool *ran_dry)
{
    take_tray(task, tray);
    task->rest.kind = REST_NONE;
    uint32_t n_calls = 0, n_emits;
    do {
        n_emits = task->n_emits;
        begin_call(task, CALL_NEXT);
        task->component.next(task);
        end_keyless_call(task);
        n_calls++;
    } while (task->n_emits > n_emits && task->n_emits < count && task->rest.kind == REST_NONE &&
             tray_room(tray) > 0);
    leave_tray(task);
    *rest = task->rest;
    *ran_dry = task->n_emits == n_emits;
    return n_calls - *ran_dry;
}

static uint32_t acked_many(bora_task *task, const Tray *tray, const uint64_t *ids, uint32_t count)
{
    if (task->component.acked == NULL)
        return count;
    uint32_t done = 0;
    do {
        begin_call(task, CALL_OTHER);
        task->component.acked(task, ids[done++]);
        end_keyless_call(task);
    } while (done < count && tray_room(tray) > 0);
    return done;
}

static void set_active(bora_task *task, bool active)
{
    make_call(task, CALL_OTHER, active ? task->component.activate : task->component.deactivate);
}

static void rest(bora_task *task, const char *name, Rest wanted)
{
    if (task->call != CALL_NEXT)
        task_set_error(task, BORA_ERROR_USAGE, "%s belongs in a spout's `next`", name);
    task->rest = wanted;
}

void bora_wait(bora_task *task, int fd, int64_t timeout_ms)
{
    /* Some 24 days, which every clock and poll here can hold. */
    int64_t bounded = timeout_ms < INT32_MAX ? timeout_ms : INT32_MAX;
    rest(task, "bora_wait", (Rest){REST_WAIT, fd >= 0 ? fd : -1, bounded >= 0 ? bounded : -1});
}

void bora_finish(bora_task *task)
{
    rest(task, "bora_finish", (Rest){REST_FINISH, -1, -1});
}

/* Snapshots */

void bora_save(bora_task *task, const void *data, size_t size)
{
    if (task->call == CALL_SNAPSHOT)
        buffer_append(&task->saved, data, size);
    else
        task_set_error(task, BORA_ERROR_USAGE, "bora_save belongs in `snapshot`");
}

static bool snapshot(bora_task *task, uint32_t slice, bool only_changes, SnapshotSink sink, void *context)
{
    Buffer out = task->piece;
    out.length = 0;
    bool is_taken = true;
    if (slice != STATE_OWN && task->keys.fields.count > 0) {
        snapshot_write_slice(&task->keys.state, slice, only_changes, &out);
    } else if (slice == STATE_OWN && task->component.snapshot != NULL) {
        is_taken = make_call(task, CALL_SNAPSHOT, task->component.snapshot);
        snapshot_write_own(buffer_span(&task->saved), &out);
        buffer_clear(&task->saved);
    }
    if (is_taken && out.length > 0)
        sink(context, buffer_span(&out));
    if (slice == STATE_OWN)
        buffer_clear(&out);
    task->piece = out;
    return is_taken;
}

static const char *restore_slice(bora_task *task, const Snapshot *snapshot)
{
    if (snapshot->slice != STATE_OWN)
        return task->keys.fields.count > 0 ? snapshot_apply(&task->keys.state, snapshot)
                                           : "it holds keyed state, but the component has no `key`";
    if (task->component.restore == NULL)
        return "it holds the component's own state, but that has no `restore`";
    /* A copy, so that it is aligned. */
    char *saved =
        memcpy(memory_resize(NULL, snapshot->body.length), snapshot->body.start, snapshot->body.length);
    task->component.restore(task, (bora_span){saved, snapshot->body.length});
    free(saved);
    return NULL;
}

static bool restore(bora_task *task, Span bytes)
{
    begin_call(task, CALL_RESTORE);
    Snapshot read;
    const char *fault = snapshot_read(bytes, &read);
    if (fault == NULL)
        fault = restore_slice(task, &read);
    if (fault != NULL)
        task_set_error(task, BORA_ERROR_USAGE, "a snapshot was refused, since %s", fault);
    return end_call(task);
}

const Driver *bora_driver_v1(void)
{
    static const Driver driver = {
        .size = sizeof(Driver),
        .open = open_task,
        .close = close_task,
        .is_spout = is_spout,
        .has_flush = has_flush,
        .begin_run = begin_run,
        .execute = execute,
        .tick = tick,
        .next = next,
        .outcome = outcome,
        .set_active = set_active,
        .pause = pause_task,
        .snapshot = snapshot,
        .restore = restore,
        .may_split = parts_may_split,
        .fork = parts_fork,
        .part_of = parts_part_of,
        .gather = parts_gather,
        .execute_many = execute_many,
        .next_many = next_many,
        .acked_many = acked_many,
        .notify = notify,
    };
    return &driver;
}
