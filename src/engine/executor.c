#include "engine/executor.h"

#include "base/memory.h"
#include "engine/engine.h"
#include "engine/parts.h"

static uint32_t most_shards(uint32_t n_tasks)
{
    return n_tasks * (1 + TASK_PARTS);
}

static uint32_t most_lanes(const Executor *executor)
{
    return CLAMP(executor->lane_limit, executor->n_tasks, most_shards(executor->n_tasks));
}

Executor *executor_new(Engine *engine, TaskRange tasks, uint32_t lane_limit)
{
    Executor *executor = memory_apart(sizeof *executor);
    executor->engine = engine;
    executor->shards = g_new(Task *, most_shards(tasks.count));
    memcpy(executor->shards, &engine->tasks[tasks.first], tasks.count * sizeof(Task *));
    executor->n_shards = executor->n_tasks = tasks.count;
    executor->lane_limit = MAX(lane_limit, 1);
    executor->lanes = g_malloc0_n(most_lanes(executor), sizeof *executor->lanes);
    atomic_init(&executor->quiet_to, NEVER);
    atomic_init(&executor->limit, "");
    return executor;
}

void executor_free(Executor *executor)
{
    g_free(executor->shards);
    g_free((void *)executor->lanes);
    g_free(executor);
}

char *executor_name(const Executor *executor)
{
    const char *id = executor_component(executor)->id;
    uint32_t first = executor->shards[0]->id;
    uint32_t last = executor->shards[executor->n_tasks - 1]->id;
    return first == last ? g_strdup_printf("%s:%u", id, first) : g_strdup_printf("%s:%u-%u", id, first, last);
}

bool executor_is_elastic(const Executor *executor)
{
    return executor->n_shards > 1 && !executor_component(executor)->is_spout &&
           !executor->shards[0]->keeps_thread;
}

Lane *executor_lane_ever(const Executor *executor, uint32_t number)
{
    return number < most_lanes(executor) ? atomic_load(&executor->lanes[number]) : NULL;
}

void executor_add_parts(Executor *executor, Task *const *parts, Lane *home)
{
    for (uint32_t i = 0; i < TASK_PARTS; i++) {
        executor->shards[executor->n_shards + i] = parts[i];
        shard_move(parts[i], home);
    }
    atomic_fetch_add(&executor->n_shards, TASK_PARTS);
    lane_wake(home);
}

Lane *executor_add_lane(Executor *executor, bool *is_vacant, GError **error)
{
    uint32_t number = atomic_load(&executor->n_lanes);
    g_assert(number < executor->n_shards && number < MAX(executor->n_tasks, executor->lane_limit));
    Lane *lane = atomic_load(&executor->lanes[number]);
    if (lane == NULL) {
        lane = lane_new(executor, number, error);
        if (lane == NULL)
            return NULL;
        g_ptr_array_add(executor->engine->lanes, lane);
        atomic_store(&executor->lanes[number], lane);
    }
    atomic_store(&executor->n_lanes, number + 1);
    *is_vacant = atomic_exchange(&lane->state, LANE_SERVING) == LANE_VACANT;
    /* One that was alone has yet to say that it would help. */
    lane_wake(executor->lanes[0]);
    lane_wake(lane);
    return lane;
}

static Lane *drop_last_lane(Executor *executor, LaneState state)
{
    Lane *lane = executor->lanes[atomic_fetch_sub(&executor->n_lanes, 1) - 1];
    for (uint32_t i = 0; i < executor->n_shards; i++)
        g_assert(atomic_load(&executor->shards[i]->shard.home) != lane);
    atomic_store(&lane->state, state);
    return lane;
}

void executor_retire_lane(Executor *executor)
{
    lane_wake(drop_last_lane(executor, LANE_LEAVING));
}

void executor_abandon_lane(Executor *executor)
{
    drop_last_lane(executor, LANE_VACANT);
}

void executor_call_help(Executor *executor)
{
    for (uint32_t i = 0; i < atomic_load(&executor->n_lanes); i++) {
        Lane *lane = atomic_load(&executor->lanes[i]);
        if (atomic_load(&lane->is_idle) && atomic_exchange(&lane->is_idle, false)) {
            atomic_fetch_sub(&executor->n_idle, 1);
            lane_wake(lane);
            return;
        }
    }
}

void executor_report_strain(Executor *executor, Nanos now)
{
    const EngineOptions *options = &executor->engine->options;
    if (now >= atomic_load_explicit(&executor->quiet_to, memory_order_relaxed) &&
        atomic_load(&executor->n_idle) <= 0 && atomic_exchange(&executor->quiet_to, NEVER) != NEVER)
        options->on_strain(options->context);
}
