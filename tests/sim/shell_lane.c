#include "base/backoff.h"
#include "host/shell/dialogue.h"
#include "sim/actor.h"
#include "tuple/json_read.h"

#define PIPE_BYTES 2000
#define END "\nend\n"

struct SimChild {
    Code code;
    Actor actor;
    Dialogue *dialogue;
    GString *input; /* its pipes */
    GString *output;
    bool greeted;
    bool hung;
    bool dead;
    Backoff backoff;
    Nanos start_at;
};

typedef struct {
    Actor actor;
    Lane *lane;
    SimChild **children;
} ShellLane;

static SimChild *child_of(Actor *actor)
{
    return (SimChild *)(void *)((char *)actor - offsetof(SimChild, actor));
}

/* The child's side */

static void begin_emit(SimChild *child, const Emit *emit)
{
    g_string_append_printf(child->output, "{\"command\":\"emit\",\"stream\":\"%s\",\"tuple\":%s",
                           emit->stream, emit->json);
    if (emit->direct_task != 0)
        g_string_append_printf(child->output, ",\"task\":%u", emit->direct_task);
    if (model_chance(child->actor.model, 2))
        g_string_append(child->output, ",\"need_task_ids\":false");
}

static void emit_anchored(Code *code, const Emit *emit, Input **anchors, size_t n_anchors)
{
    SimChild *child = (SimChild *)code;
    begin_emit(child, emit);
    for (size_t i = 0; i < n_anchors; i++)
        g_string_append_printf(child->output, "%s\"%s\"", i == 0 ? ",\"anchors\":[" : ",", anchors[i]->id);
    g_string_append(child->output, "]}" END);
}

static void emit_root(Code *code, const Emit *emit, uint32_t root)
{
    begin_emit((SimChild *)code, emit);
    g_string_append_printf(((SimChild *)code)->output, ",\"id\":%u}" END, root);
}

static void settle(Code *code, NoteKind kind, Input *input)
{
    SimChild *child = (SimChild *)code;
    for (int times = model_chance(child->actor.model, 100) ? 2 : 1; times > 0; times--)
        g_string_append_printf(child->output, "{\"command\":\"%s\",\"id\":\"%s\"}" END,
                               kind == NOTE_ACK ? "ack" : "fail", input->id);
}

static const Value *member(const Value *map, const char *name)
{
    const Value *key = value_first(map);
    while (!value_is_text(key, name))
        key = value_next(value_next(key));
    return value_next(key);
}

/* Takes the next whole message from the child's input. */
static const Value *read_message(SimChild *child, Buffer *packed)
{
    const char *end = strstr(child->input->str, END);
    if (end == NULL)
        return NULL;
    size_t length = (size_t)(end - child->input->str);
    packed->length = 0;
    SIM_EXPECT(child->actor.model, json_read((Span){child->input->str, length}, packed) == length);
    g_string_erase(child->input, 0, (gssize)(length + strlen(END)));
    return value_at(packed, 0);
}

/* Returns NULL for a heartbeat or a tick. */
static Input *receive(SimChild *child, const Value *message)
{
    int64_t source = value_integer(member(message, "task"));
    if (source < 0)
        return NULL;
    Input *input =
        model_receive(child->actor.model, &child->code, (uint32_t)source, member(message, "tuple"));
    Span id = value_span(member(message, "id"));
    memcpy(input->id, id.start, id.length);
    return input;
}

static void act_as_bolt(SimChild *child, const Value *message)
{
    Input *input = receive(child, message);
    if (input != NULL)
        model_execute(child->actor.model, &child->code, input);
    else if (value_is_text(member(message, "stream"), "__tick"))
        model_tick(child->actor.model, &child->code);
    else
        g_string_append(child->output, "{\"command\":\"sync\"}" END);
}

static void act_as_spout(SimChild *child, const Value *message)
{
    const Value *command = member(message, "command");
    if (value_is_text(command, "next"))
        model_next_tuple(child->actor.model, &child->code);
    else if (!value_is_text(command, "activate"))
        model_outcome(child->actor.model, &child->code, (uint32_t)value_integer(member(message, "id")),
                      value_is_text(command, "ack"));
    g_string_append(child->output, "{\"command\":\"sync\"}" END);
}

static void act(SimChild *child, const Value *message)
{
    Model *model = child->actor.model;
    if (model_chance(model, 200))
        g_string_append(child->output, model_chance(model, 2) ? "debugging\n" : "{'half ");
    if (!child->greeted)
        g_string_append(child->output, "{\"pid\":1}" END);
    else if (message->type == VALUE_MAP)
        (child->code.task->component->is_spout ? act_as_spout : act_as_bolt)(child, message);
    child->greeted = true;
    child->hung = model_chance(model, 8000);
    child->dead = model_chance(model, 1500);
}

static void step_child(Actor *actor)
{
    SimChild *child = child_of(actor);
    Buffer packed = {0};
    const Value *message = child->hung || child->dead ? NULL : read_message(child, &packed);
    actor->wake_at = message != NULL ? actor->model->now + model_delay(actor->model) : NEVER;
    if (message != NULL) {
        act(child, message);
        shard_wake(child->code.task);
    }
    buffer_clear(&packed);
}

/* The worker's side: what child.c does with real pipes */

static void write_input(SimChild *child, size_t most)
{
    Buffer *text = &child->dialogue->to_child;
    size_t count = MIN(text->length, most);
    if (count == 0)
        return;
    g_string_append_len(child->input, (const char *)text->data, (gssize)count);
    buffer_discard(text, count);
    if (child->actor.wake_at == NEVER)
        child->actor.wake_at = child->actor.model->now + model_delay(child->actor.model);
}

static void read_output(SimChild *child, size_t most)
{
    size_t count = MIN(child->output->len, most);
    buffer_append(&child->dialogue->heard.text, child->output->str, count);
    g_string_erase(child->output, 0, (gssize)count);
}

static void bury(SimChild *child)
{
    Model *model = child->actor.model;
    write_input(child, SIZE_MAX);
    Buffer packed = {0};
    bool has_tuples = child->greeted && !child->code.task->component->is_spout;
    for (const Value *message = NULL; has_tuples && (message = read_message(child, &packed)) != NULL;) {
        Input *unread = message->type == VALUE_MAP ? receive(child, message) : NULL;
        if (unread != NULL)
            model_lose(model, unread);
    }
    buffer_clear(&packed);
    model_die(model, &child->code);

    g_string_append(child->output, "{\"command\":\"emit\",\"tup");
    read_output(child, SIZE_MAX);
    dialogue_child_ended(child->dialogue, model->now);
    g_string_truncate(child->input, 0);
    ++*(child->dead ? &model->tally->deaths : &model->tally->hangs);
    child->greeted = child->hung = child->dead = false;
    child->start_at = model->now + backoff_after_death(&child->backoff, model_chance(model, 2) ? 0 : NEVER);
}

static void serve(SimChild *child, Nanos *deadline)
{
    Model *model = child->actor.model;
    if (dialogue_listens(child->dialogue))
        read_output(child, 1 + random_below(&model->random, PIPE_BYTES));
    if (child->dead)
        bury(child);
    if (!dialogue_advance(child->dialogue, model->now, deadline, NULL)) {
        SIM_EXPECT(model, child->hung);
        bury(child);
    }
    if (dialogue_wants_child(child->dialogue)) {
        if (model->now >= child->start_at)
            dialogue_child_started(child->dialogue, model->now);
        *deadline = MIN(*deadline, MAX(child->start_at, model->now + 1));
    }
    write_input(child, PIPE_BYTES - MIN(child->input->len, PIPE_BYTES));
    if (child->output->len > 0 && dialogue_listens(child->dialogue))
        *deadline = MIN(*deadline, model->now + model_delay(model));
}

static void step_lane(Actor *actor)
{
    ShellLane *self = (ShellLane *)actor;
    const Executor *executor = self->lane->executor;
    bool holds_any = false;
    actor->wake_at = NEVER;
    for (uint32_t i = 0; i < executor->n_shards; i++) {
        Task *task = executor->shards[i];
        if (!lane_hold(self->lane, task))
            continue;
        holds_any = true;
        if (shard_is_ready(&task->shard, actor->model->now)) {
            Nanos due_at = NEVER;
            shard_settle(&task->shard);
            serve(self->children[task->id], &due_at);
            task->shard.due_at = due_at;
        }
        actor->wake_at = MIN(actor->wake_at, task->shard.due_at);
    }
    if (!holds_any && lane_try_to_leave(self->lane))
        actor->step = NULL;
}

static void free_lane(Actor *actor)
{
    g_free(actor);
}

Actor *shell_lane_new(Crew *crew, Lane *lane)
{
    ShellLane *self = g_new(ShellLane, 1);
    *self = (ShellLane){
        {crew->model, &lane->waker, crew->model->now, step_lane, free_lane}, lane, crew->children};
    return &self->actor;
}

static void free_child(Actor *actor)
{
    SimChild *child = child_of(actor);
    model_die(actor->model, &child->code);
    dialogue_free(child->dialogue);
    g_string_free(child->input, true);
    g_string_free(child->output, true);
    g_free(child);
}

Actor *shell_child_new(Crew *crew, Task *task)
{
    SimChild *child = crew->children[task->id] = g_new(SimChild, 1);
    *child = (SimChild){
        .code = {task, emit_anchored, emit_root, settle, NULL},
        .actor = {.model = crew->model, .wake_at = NEVER, .step = step_child, .free = free_child},
        .dialogue = dialogue_new(task, &crew->model->rig.context, (CustomGrouper){0}),
        .input = g_string_new(""),
        .output = g_string_new(""),
    };
    return &child->actor;
}
