#include "engine/parts.h"

#include "engine/engine.h"

void parts_request(Task *task)
{
    const EngineOptions *options = &task->engine->options;
    if (!atomic_exchange(&task->wants_parts, true) && options->on_strain != NULL)
        options->on_strain(options->context);
}

static Task *part_new(Task *whole, uint32_t place)
{
    Task *part = task_new(whole->engine, whole->component, whole->id);
    part->whole = whole;
    part->part = place;
    part->started = true;
    part->tick_at = NEVER;
    return part;
}

void parts_provide(Executor *executor)
{
    for (uint32_t i = 0; i < executor->n_tasks; i++) {
        Task *task = executor->shards[i];
        if (!atomic_load(&task->wants_parts) || task->parts != NULL)
            continue;
        Task **parts = g_new(Task *, TASK_PARTS);
        for (uint32_t place = 0; place < TASK_PARTS; place++)
            parts[place] = part_new(task, place);
        executor_add_parts(executor, parts, atomic_load(&task->shard.home));
        atomic_store(&task->parts, parts);
    }
}

void parts_free(Task *task)
{
    Task **parts = task->parts;
    for (uint32_t place = 0; parts != NULL && place < TASK_PARTS; place++)
        task_free(parts[place]);
    g_free(parts);
}

const Batch *parts_next_batch(Task *task, const Batch *batch, uint32_t *first)
{
    pthread_mutex_lock(&task->lock);
    const Batch *next = batch != NULL ? batch->next : task->inbox.head;
    *first = batch != NULL ? 0 : task->inbox.consumed;
    pthread_mutex_unlock(&task->lock);
    return next != NULL && next->tag.seating == task->seating ? next : NULL;
}

void parts_dealt(Task *task, uint32_t count, bool has_room)
{
    atomic_store(&task->dealt, has_room ? atomic_load(&task->shard.taken) + count : UINT64_MAX);
    /* Its lane may have passed over an arrival while there was no room. */
    if (parts_have_news(task))
        shard_wake(task);
}
