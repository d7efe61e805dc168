#include "unit/upsets.h"

#include <check.h>

static uint32_t pick(const Upsetter *upsetter, uint32_t bound)
{
    return random_below(upsetter->random, bound);
}

static void add_lane(const Upsetter *upsetter, Executor *executor)
{
    bool is_vacant = false;
    Lane *lane = executor_add_lane(executor, &is_vacant, NULL);
    if (is_vacant)
        upsetter->serve(upsetter->context, lane);
    upsetter->tally->lanes_added++;
    upsetter->tally->lanes_recalled += !is_vacant;
}

static void retire_lane(const Upsetter *upsetter, Executor *executor)
{
    uint32_t last = executor->n_lanes - 1;
    for (uint32_t i = 0; i < executor->n_shards; i++) {
        if (executor->shards[i]->shard.home == executor->lanes[last])
            shard_move(executor->shards[i], executor->lanes[pick(upsetter, last)]);
    }
    executor_retire_lane(executor);
}

/* Cuts its tasks into ranges anew. With other workers between them, only neighbours can be joined. */
static void regroup(const Upsetter *upsetter, const Component *component)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(TaskRange));
    for (unsigned i = 0; i < upsetter->engine->executors->len; i++) {
        const Executor *executor = upsetter->engine->executors->pdata[i];
        for (uint32_t place = 0; place < executor->n_shards; place++) {
            uint32_t id = executor->shards[place]->id;
            TaskRange *last = ranges->len > 0 ? &g_array_index(ranges, TaskRange, ranges->len - 1) : NULL;
            bool may_join = last != NULL && last->first + last->count == id && id != component->first_task;
            bool joins =
                executor_component(executor) == component ? may_join && pick(upsetter, 3) != 0 : place > 0;
            if (joins && last != NULL)
                last->count++;
            else
                g_array_append_vals(ranges, &(TaskRange){id, 1}, 1);
        }
    }
    g_autoptr(GPtrArray) vacant = g_ptr_array_new();
    ck_assert(engine_regroup(upsetter->engine, ranges, vacant, NULL));
    ck_assert(upsetter->engine->executors->len == ranges->len);
    for (unsigned i = 0; i < vacant->len; i++)
        upsetter->serve(upsetter->context, vacant->pdata[i]);
    upsetter->tally->regroupings += vacant->len > 0;
}

void upset(const Upsetter *upsetter)
{
    const GPtrArray *executors = upsetter->engine->executors;
    if (executors->len == 0)
        return;
    Executor *executor = executors->pdata[pick(upsetter, executors->len)];
    /* Each keeps a descriptor for as long as the engine lives. */
    if (pick(upsetter, 10) == 0 && upsetter->engine->lanes->len < 100) {
        regroup(upsetter, executor_component(executor));
        return;
    }
    for (uint32_t n_changes = 1 + pick(upsetter, 2); n_changes > 0 && executor_is_elastic(executor);
         n_changes--) {
        uint32_t choice = pick(upsetter, 5);
        if (choice < 2 && executor->n_lanes < executor->n_shards) {
            add_lane(upsetter, executor);
        } else if (choice == 2 && executor->n_lanes > 1) {
            retire_lane(upsetter, executor);
        } else {
            Task *task = executor->shards[pick(upsetter, executor->n_shards)];
            upsetter->tally->moves_in_a_turn += task->shard.claimant != NULL;
            shard_move(task, executor->lanes[pick(upsetter, executor->n_lanes)]);
        }
    }
}
