#include "sim/actor.h"

struct InlineTask {
    Code code;
    Model *model;
    Outbox outbox;
    const Actor *server; /* the lane that is in a turn of it */
    const Actor *opener; /* NULL unless it is open */
};

typedef struct {
    Actor actor;
    Crew *crew;
    Lane *lane;
    Work work; /* its task is NULL between turns */
    uint32_t used;
    bool ran_dry;
} InlineLane;

static Emission pack(const Code *code, const Emit *emit, Buffer *values)
{
    return (Emission){component_stream(code->task->component, emit->stream), rig_pack(values, emit->json),
                      emit->direct_task};
}

static void note_crossings(InlineTask *self, const uint32_t *roots, uint32_t n_roots)
{
    const Task *task = self->code.task;
    for (uint32_t i = 0; i < outbox_target_count(&self->outbox); i++) {
        uint32_t target = outbox_target(&self->outbox, i);
        if (task->engine->tasks[target]->is_remote)
            model_cross(self->model, roots, n_roots, task->id, target);
    }
}

static void emit_anchored(Code *code, const Emit *emit, Input **anchors, size_t n_anchors)
{
    InlineTask *self = (InlineTask *)code;
    Lineage *parents[2];
    for (size_t i = 0; i < n_anchors; i++)
        parents[i] = &anchors[i]->lineage;
    Buffer values = {0};
    Emission emission = pack(code, emit, &values);
    SIM_EXPECT(self->model,
               outbox_emit(&self->outbox, &emission, parents, n_anchors, self->model->now, NULL));
    for (size_t i = 0; i < n_anchors; i++)
        note_crossings(self, anchors[i]->roots, anchors[i]->n_roots);
    buffer_clear(&values);
}

static void emit_root(Code *code, const Emit *emit, uint32_t root)
{
    InlineTask *self = (InlineTask *)code;
    Buffer values = {0};
    Emission emission = pack(code, emit, &values);
    SIM_EXPECT(self->model, outbox_emit_root(&self->outbox, &emission, root, self->model->now, NULL));
    note_crossings(self, &root, 1);
    buffer_clear(&values);
}

static void settle(Code *code, NoteKind kind, Input *input)
{
    InlineTask *self = (InlineTask *)code;
    outbox_note(&self->outbox, kind, &input->lineage, self->model->now);
}

/* One call into user code. */
static void call(InlineLane *self, InlineTask *task)
{
    Model *model = task->model;
    const Work *work = &self->work;
    if (work->kind == WORK_START) {
        SIM_EXPECT(model, task->opener == NULL);
        task->opener = &self->actor;
    }
    SIM_EXPECT(model, work->task->keeps_thread ? task->opener == &self->actor : task->opener != NULL);
    if (work->kind == WORK_CLOSE) {
        model_tick(model, &task->code);
        outbox_flush(&task->outbox, false, model->now);
        task->opener = NULL;
        model->tally->fresh_starts++;
    } else if (work->kind == WORK_TUPLES) {
        const Row *row = batch_row(work->batch, work->first + self->used++);
        Input *input = model_receive(model, &task->code, work->batch->source, batch_values(work->batch, row));
        lineage_init(&input->lineage, work->batch, row);
        model_execute(model, &task->code, input);
    } else if (work->kind == WORK_POLL) {
        self->ran_dry = !model_next_tuple(model, &task->code);
        self->used += !self->ran_dry;
    } else if (work->kind == WORK_OUTCOMES) {
        Outcome outcome = work->outcomes[self->used++];
        model_outcome(model, &task->code, outcome.message, outcome.kind == OUTCOME_ACKED);
    } else if (work->kind == WORK_TICK) {
        model_tick(model, &task->code);
    } else if (work->kind == WORK_FLUSH) {
        outbox_flush(&task->outbox, work->aged, model->now);
    }
}

static bool turn_goes_on(InlineLane *self)
{
    const Work *work = &self->work;
    bool overdrawn = atomic_load(&work->task->overdrawn) > 0;
    self->actor.model->tally->overdrafts += overdrawn;
    return self->used < work->count && !self->ran_dry &&
           (work->kind != WORK_POLL || self->used < work->room) && !overdrawn &&
           !model_chance(self->actor.model, 50);
}

static InlineTask *current_task(InlineLane *self)
{
    return self->crew->inline_tasks[self->work.task->id];
}

static void step(Actor *actor)
{
    InlineLane *self = (InlineLane *)actor;
    Model *model = actor->model;
    if (self->work.task == NULL || !turn_goes_on(self)) {
        if (self->work.task != NULL) {
            if (self->work.task->component->is_spout)
                outbox_post_notes(&current_task(self)->outbox, model->now);
            work_done(&self->work, self->used, self->ran_dry, model->now);
            current_task(self)->server = NULL;
        }
        self->used = 0;
        self->ran_dry = false;
        actor->wake_at = NEVER;
        if (!lane_next(self->lane, model->now, &self->work, &actor->wake_at)) {
            self->work.task = NULL;
            actor->waker = &self->lane->waker;
            return;
        }
        if (self->work.kind == WORK_LEAVE) {
            actor->step = NULL;
            return;
        }
        SIM_EXPECT(model, current_task(self)->server == NULL);
        current_task(self)->server = actor;
        model->tally->covered_turns += self->work.task->shard.home != self->lane;
    }
    call(self, current_task(self));
    actor->waker = NULL;
    actor->wake_at = model->now + model_delay(model);
}

static void free_plain(Actor *actor)
{
    g_free(actor);
}

Actor *inline_lane_new(Crew *crew, Lane *lane)
{
    InlineLane *self = g_new(InlineLane, 1);
    *self = (InlineLane){{crew->model, NULL, crew->model->now, step, free_plain}, crew, .lane = lane};
    return &self->actor;
}

InlineTask *inline_task_new(Crew *crew, Task *task)
{
    InlineTask *self = g_new(InlineTask, 1);
    *self = (InlineTask){.code = {task, emit_anchored, emit_root, settle, NULL}, .model = crew->model};
    task->keeps_thread = (crew->model->seed + task->component->index) % 3 == 0;
    outbox_init(&self->outbox, task, (CustomGrouper){0});
    flusher_watch(crew->flusher, task);
    return self;
}

void inline_task_free(InlineTask *task)
{
    model_die(task->model, &task->code);
    outbox_clear(&task->outbox);
    g_free(task);
}

typedef struct {
    Actor actor;
    Flusher *flusher;
    InlineTask **tasks;
} FlusherActor;

static void flush_overdue(Actor *actor)
{
    FlusherActor *self = (FlusherActor *)actor;
    Model *model = actor->model;
    for (unsigned i = 0; i < self->flusher->tasks->len; i++) {
        Nanos since = atomic_load(&((Task *)self->flusher->tasks->pdata[i])->output_since);
        SIM_EXPECT(model, since == 0 || model->now - since <= FLOW_LATENCY);
    }
    for (;;) {
        actor->wake_at = NEVER;
        Task *task = flusher_next(self->flusher, model->now, &actor->wake_at);
        if (task == NULL)
            return;
        outbox_flush(&self->tasks[task->id]->outbox, true, model->now);
        model->tally->flushes_by_age++;
    }
}

Actor *flusher_actor_new(Crew *crew)
{
    FlusherActor *self = g_new(FlusherActor, 1);
    *self = (FlusherActor){{crew->model, &crew->flusher->waker, crew->model->now, flush_overdue, free_plain},
                           crew->flusher,
                           crew->inline_tasks};
    return &self->actor;
}
