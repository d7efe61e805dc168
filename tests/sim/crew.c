#include "sim/actor.h"

/* Long enough for a spout with few pending roots to sit out several time-outs. */
#define LONGEST_RUN (40 * SIM_MESSAGE_TIMEOUT)

static void free_actor(void *pointer)
{
    Actor *actor = pointer;
    if (actor->free != NULL)
        actor->free(actor);
}

void crew_init(Crew *crew, Model *model, const Engine *engine, uint64_t shells)
{
    *crew = (Crew){.flusher = flusher_new(NULL), .actors = g_ptr_array_new_with_free_func(free_actor)};
    g_ptr_array_add(crew->actors, flusher_actor_new(model, crew->flusher, crew->outboxes));
    for (unsigned i = 0; i < engine->lanes->len; i++) {
        Lane *lane = engine->lanes->pdata[i];
        if (shells >> lane_component(lane)->index & 1)
            shell_lane_add(model, lane, crew->actors);
        else
            g_ptr_array_add(crew->actors, inline_lane_new(model, lane, crew->flusher, crew->outboxes));
    }
}

void crew_clear(Crew *crew)
{
    g_ptr_array_unref(crew->actors);
    flusher_free(crew->flusher);
}

/* A thread that is woken takes a random while to run. */
Actor *crew_next(Crew *crew)
{
    Actor *next = crew->actors->pdata[0];
    Model *model = next->model;
    if (atomic_exchange(&crew->flusher->wanted, false))
        next->wake_at = model->now;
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
