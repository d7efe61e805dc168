/* Changes executors under a running engine, at random. */
#include "sim/actor.h"

static uint32_t pick(Crew *crew, uint32_t bound)
{
    return random_below(&crew->model->random, bound);
}

static void add_lane(Crew *crew, Executor *executor)
{
    bool is_vacant = false;
    Lane *lane = executor_add_lane(executor, &is_vacant, NULL);
    if (is_vacant)
        crew_serve(crew, lane);
    crew->model->tally->lanes_added++;
    crew->model->tally->lanes_recalled += !is_vacant;
}

static void retire_lane(Crew *crew, Executor *executor)
{
    uint32_t last = executor->n_lanes - 1;
    for (uint32_t i = 0; i < executor->n_shards; i++) {
        if (executor->shards[i]->shard.home == executor->lanes[last])
            shard_move(executor->shards[i], executor->lanes[pick(crew, last)]);
    }
    executor_retire_lane(executor);
}

/* Cuts its tasks into ranges anew. With other workers between them, only neighbours can be joined. */
static void regroup(Crew *crew, const Component *component)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(TaskRange));
    for (unsigned i = 0; i < crew->engine->executors->len; i++) {
        const Executor *executor = crew->engine->executors->pdata[i];
        for (uint32_t place = 0; place < executor->n_shards; place++) {
            uint32_t id = executor->shards[place]->id;
            TaskRange *last = ranges->len > 0 ? &g_array_index(ranges, TaskRange, ranges->len - 1) : NULL;
            bool may_join = last != NULL && last->first + last->count == id && id != component->first_task;
            bool joins = executor_component(executor) == component ? may_join && !model_chance(crew->model, 3)
                                                                   : place > 0;
            if (joins && last != NULL)
                last->count++;
            else
                g_array_append_vals(ranges, &(TaskRange){id, 1}, 1);
        }
    }
    g_autoptr(GPtrArray) vacant = g_ptr_array_new();
    SIM_EXPECT(crew->model, engine_regroup(crew->engine, ranges, vacant, NULL));
    SIM_EXPECT(crew->model, crew->engine->executors->len == ranges->len);
    for (unsigned i = 0; i < vacant->len; i++)
        crew_serve(crew, vacant->pdata[i]);
    crew->model->tally->regroupings += vacant->len > 0;
}

void crew_upset(Crew *crew)
{
    const GPtrArray *executors = crew->engine->executors;
    if (executors->len == 0)
        return;
    Executor *executor = executors->pdata[pick(crew, executors->len)];
    /* Each keeps a descriptor for as long as the engine lives. */
    if (model_chance(crew->model, 10) && crew->engine->lanes->len < 100) {
        regroup(crew, executor_component(executor));
        return;
    }
    for (uint32_t n_changes = 1 + pick(crew, 2); n_changes > 0 && executor_is_elastic(executor);
         n_changes--) {
        uint32_t choice = pick(crew, 5);
        if (choice < 2 && executor->n_lanes < executor->n_shards) {
            add_lane(crew, executor);
        } else if (choice == 2 && executor->n_lanes > 1) {
            retire_lane(crew, executor);
        } else {
            Task *task = executor->shards[pick(crew, executor->n_shards)];
            crew->model->tally->moves_in_a_turn += task->shard.claimant != NULL;
            shard_move(task, executor->lanes[pick(crew, executor->n_lanes)]);
        }
    }
}
