#include "sim/actor.h"

/* Long enough for a spout with few pending roots to sit out several time-outs. */
#define LONGEST_RUN (40 * SIM_MESSAGE_TIMEOUT)
/* Each wakes some lanes. More would hide the wake-ups that are lost. */
#define STEPS_PER_UPSET 100

static void free_actor(void *pointer)
{
    Actor *actor = pointer;
    if (actor->free != NULL)
        actor->free(actor);
}

static bool is_shell(const Crew *crew, const Component *component)
{
    return crew->shells >> component->index & 1;
}

static void serve(void *pointer, Lane *lane)
{
    Crew *crew = pointer;
    g_ptr_array_add(crew->actors, is_shell(crew, lane_component(lane)) ? shell_lane_new(crew, lane)
                                                                       : inline_lane_new(crew, lane));
}

void crew_init(Crew *crew, Model *model, Engine *engine, uint64_t shells)
{
    *crew = (Crew){model, engine, shells, flusher_new(NULL),
                   .actors = g_ptr_array_new_with_free_func(free_actor)};
    g_ptr_array_add(crew->actors, flusher_actor_new(crew));
    for (uint32_t id = 1; id <= engine->topology->n_tasks; id++) {
        Task *task = engine->tasks[id];
        if (task != NULL && !task->is_remote && is_shell(crew, task->component))
            g_ptr_array_add(crew->actors, shell_child_new(crew, task));
        else if (task != NULL && !task->is_remote)
            crew->inline_tasks[id] = inline_task_new(crew, task);
    }
    for (unsigned i = 0; i < engine->lanes->len; i++)
        serve(crew, engine->lanes->pdata[i]);
}

void crew_clear(Crew *crew)
{
    for (uint32_t id = 0; id < SIM_MOST_TASKS; id++)
        g_clear_pointer(&crew->inline_tasks[id], inline_task_free);
    g_ptr_array_unref(crew->actors);
    flusher_free(crew->flusher);
}

/* A thread that is woken takes a random while to run. */
Actor *crew_next(Crew *crew)
{
    Actor *next = crew->actors->pdata[0];
    Model *model = crew->model;
    if (model_chance(model, STEPS_PER_UPSET))
        upset(&(Upsetter){crew->engine, &model->random, serve, crew, &model->tally->upsets});
    if (atomic_exchange(&crew->flusher->wanted, false))
        next->wake_at = model->now;
    for (unsigned i = crew->actors->len; i-- > 0;) {
        if (((Actor *)crew->actors->pdata[i])->step == NULL)
            g_ptr_array_remove_index(crew->actors, i);
    }
    for (unsigned i = 0; i < crew->actors->len; i++) {
        Actor *actor = crew->actors->pdata[i];
        if (actor->waker != NULL && waker_take(actor->waker)) {
            Nanos delay = model_delay(model);
            actor->wake_at = MIN(actor->wake_at, model->now + delay);
        }
        if (actor->wake_at < next->wake_at)
            next = actor;
    }
    return next;
}

void actor_run(Actor *actor)
{
    Model *model = actor->model;
    SIM_EXPECT(model, actor->wake_at < LONGEST_RUN);
    model->now = MAX(model->now, actor->wake_at);
    actor->step(actor);
}

static bool channel_is_drained(const Channel *channel)
{
    bool is_ours = !channel->source->is_remote;
    return channel->queued == 0 && channel->abroad == 0 && channel->stale == 0 &&
           (!is_ours || channel->source->pressures[channel->index] == PRESSURE_OPEN);
}

bool engine_is_drained(const Engine *engine)
{
    for (uint32_t id = 1; id <= engine->topology->n_tasks; id++) {
        Task *task = engine->tasks[id];
        if (task == NULL)
            continue;
        for (uint32_t i = 0; i < task->n_channels; i++) {
            if (!channel_is_drained(&task->channels[i]))
                return false;
        }
        if (task->overdrawn > 0 || task->output_since != 0 || tracker_pending(&task->spout.tracker) > 0 ||
            (task->cycle != NULL && task->cycle->backlog > 0))
            return false;
    }
    return true;
}
