#include "engine/shard.h"

#include "engine/engine.h"

/* A task with shorter turns spends more on a few tuples than a switch of threads costs. */
#define LEAST_USHERED_TURN 64

void shard_wake(Task *task)
{
    Shard *shard = &task->shard;
    atomic_store(&shard->is_stirred, true);
    Lane *home = atomic_load(&shard->home);
    lane_wake(home);
    if (atomic_load(&home->executor->n_idle) > 0 && atomic_load(&home->is_busy) &&
        atomic_load(&shard->claimant) == NULL)
        executor_call_help(home->executor);
}

void shard_feed(Task *task, Nanos now)
{
    Usher *usher = task->engine->usher;
    if (usher == NULL || task->runs_apart || atomic_load(&task->turn) < LEAST_USHERED_TURN ||
        atomic_load(&task_executor(task)->n_lanes) > 1) {
        shard_wake(task);
        return;
    }
    atomic_store(&task->shard.is_stirred, true);
    usher_call(usher, &atomic_load(&task->shard.home)->patron, now);
}

void shard_move(Task *task, Lane *home)
{
    Lane *former = atomic_exchange(&task->shard.home, home);
    if (former != NULL)
        lane_wake(former);
    shard_wake(task);
}

static bool is_kept_from(const Shard *shard, const Lane *lane)
{
    const Lane *keeper = atomic_load(&shard->keeper);
    return keeper != NULL && keeper != lane;
}

bool shard_claim(Task *task, Lane *lane)
{
    Shard *shard = &task->shard;
    if (is_kept_from(shard, lane) || !atomic_compare_exchange_strong(&shard->claimant, &(Lane *){NULL}, lane))
        return false;
    if (!is_kept_from(shard, lane))
        return true;
    /* Its keeper has started it meanwhile, and may have failed to claim it just now. */
    Lane *keeper = atomic_load(&shard->keeper);
    atomic_store(&shard->claimant, NULL);
    lane_wake(keeper);
    return false;
}

void shard_release(Task *task)
{
    Shard *shard = &task->shard;
    const Lane *claimant = atomic_exchange(&shard->claimant, NULL);
    /* Its home passes it over while another lane has it. */
    Lane *home = atomic_load(&shard->home);
    if (home != claimant && (atomic_load(&shard->is_stirred) || atomic_load(&shard->due_at) != NEVER))
        lane_wake(home);
}
