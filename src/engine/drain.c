#include "engine/drain.h"

#include "engine/timekeeper.h"

/* In the order in which a tuple passes through a task, so that it cannot slip past the look. */
static bool is_idle(Task *task)
{
    if (!task_is_here(task) || !atomic_load(task->component->is_spout ? &task->is_spent : &task->has_opened))
        return false;
    return task_queued(task) == 0 && !atomic_load(&task->is_entrusted) &&
           atomic_load(&task->output_since) == 0;
}

/* Returns false if a task is busy. Otherwise *executed is how many tuples all have taken. */
static bool look(const Engine *engine, uint64_t *executed)
{
    *executed = 0;
    for (uint32_t id = 1; id <= engine->topology->n_tasks; id++) {
        Task *task = engine->tasks[id];
        if (task != NULL && !is_idle(task))
            return false;
        for (uint32_t i = 0; task != NULL && i < meter_of_rest(task->component); i++)
            *executed += meter_read(&task->meters[i], COUNT_EXECUTED);
    }
    return true;
}

/* A tuple can move to a task that has been looked at already. But then it is there at the next look, or has
 * been counted. */
bool drain_is_complete(const Engine *engine)
{
    uint64_t before, after;
    return (engine->timekeeper == NULL || engine->topology->delay_bound > 0 ||
            timekeeper_is_finished(engine->timekeeper)) &&
           look(engine, &before) && look(engine, &after) && before == after;
}
