#include "base/backoff.h"
#include "host/shell/dialogue.h"
#include "sim/actor.h"
#include "tuple/json_read.h"

#define PIPE_BYTES 2000
#define END "\nend\n"

typedef struct {
    Code code;
    Actor actor;
    Lane *lane;
    Dialogue *dialogue;
    GString *input; /* its pipes */
    GString *output;
    bool greeted;
    bool hung;
    bool dead;
    Backoff backoff;
    Nanos start_at;
} SimChild;

typedef struct {
    Actor actor;
    Lane *lane;
    SimChild children[];
} ShellLane;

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
    SimChild *child = (SimChild *)(void *)((char *)actor - offsetof(SimChild, actor));
    Buffer packed = {0};
    const Value *message = child->hung || child->dead ? NULL : read_message(child, &packed);
    actor->wake_at = message != NULL ? actor->model->now + model_delay(actor->model) : NEVER;
    if (message != NULL) {
        act(child, message);
        lane_wake(child->lane);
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
    actor->wake_at = NEVER;
    for (uint32_t i = 0; i < self->lane->n_tasks; i++)
        serve(&self->children[i], &actor->wake_at);
}

static void free_lane(Actor *actor)
{
    ShellLane *self = (ShellLane *)actor;
    for (SimChild *child = self->children; child < self->children + self->lane->n_tasks; child++) {
        model_die(actor->model, &child->code);
        dialogue_free(child->dialogue);
        g_string_free(child->input, true);
        g_string_free(child->output, true);
    }
    g_free(self);
}

void shell_lane_add(Model *model, Lane *lane, GPtrArray *actors)
{
    ShellLane *self = g_malloc0(sizeof(ShellLane) + lane->n_tasks * sizeof(SimChild));
    self->actor = (Actor){model, &lane->waker, model->now, step_lane, free_lane};
    self->lane = lane;
    for (uint32_t i = 0; i < lane->n_tasks; i++) {
        self->children[i] = (SimChild){
            .code = {lane->tasks[i], emit_anchored, emit_root, settle, NULL},
            .actor = {.model = model, .wake_at = NEVER, .step = step_child},
            .lane = lane,
            .dialogue = dialogue_new(lane->tasks[i], &model->rig.context, (CustomGrouper){0}),
            .input = g_string_new(""),
            .output = g_string_new(""),
        };
        g_ptr_array_add(actors, &self->children[i].actor);
    }
    /* After its children, which it frees. */
    g_ptr_array_add(actors, &self->actor);
}
