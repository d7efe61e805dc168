#include "engine/timekeeper.h"

#include "base/memory.h"
#include "engine/engine.h"
#include "engine/timing.h"

/* The lock is held for about 100 ns, and sleeping on it would cost a hundred times that. */
#define TRIES_BEFORE_SLEEP 200

Timekeeper *timekeeper_new(Engine *engine, bool accumulates)
{
    Timekeeper *keeper = memory_apart(sizeof *keeper);
    *keeper = (Timekeeper){.engine = engine,
                           .accumulates = accumulates,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .frontiers = frontiers_new(engine->topology),
                           .view = !topology_has_warden(engine->topology),
                           .waiters = g_ptr_array_new()};
    return keeper;
}

void timekeeper_free(Timekeeper *keeper)
{
    frontiers_free(keeper->frontiers);
    g_ptr_array_unref(keeper->waiters);
    buffer_clear(&keeper->news);
    pthread_mutex_destroy(&keeper->lock);
    g_free(keeper);
}

void timekeeper_lock(Timekeeper *keeper)
{
    for (int i = 0; i < TRIES_BEFORE_SLEEP; i++) {
        if (pthread_mutex_trylock(&keeper->lock) == 0)
            return;
        waker_relax();
    }
    pthread_mutex_lock(&keeper->lock);
}

static void wake_waiters(const Timekeeper *keeper)
{
    for (unsigned i = 0; i < keeper->waiters->len; i++) {
        Timing *timing = keeper->waiters->pdata[i];
        if (time_is_before(timing->awaited, frontiers_of(keeper->frontiers, timing->task->component))) {
            timing->awaited = TIME_NONE;
            atomic_store(&timing->has_news, true);
            shard_wake(timing->task);
        }
    }
}

static void tell_others(Timekeeper *keeper)
{
    if (keeper->accumulates && !frontiers_have_news(keeper->frontiers))
        return;
    keeper->news.length = 0;
    frontiers_take_news(keeper->frontiers, &keeper->news);
    if (keeper->news.length == 0)
        return;
    keeper->n_updates_sent += BUFFER_COUNT(&keeper->news, Update);
    keeper->n_messages_sent++;
    if (keeper->herald != NULL)
        keeper->herald->tell(keeper->herald, keeper->view, keeper->marked, buffer_span(&keeper->news));
    else
        border_send_progress(keeper->engine->border, buffer_span(&keeper->news));
}

static void apply(Timekeeper *keeper, const Update *updates, size_t count, bool are_own)
{
    bool has_others = keeper->engine->border != NULL;
    if (frontiers_apply(keeper->frontiers, updates, count, are_own && has_others))
        wake_waiters(keeper);
    if (has_others)
        tell_others(keeper);
}

void timekeeper_commit(Timekeeper *keeper, const Update *updates, size_t count)
{
    apply(keeper, updates, count, true);
}

bool timekeeper_hear(Timekeeper *keeper, const Update *updates, size_t count, uint64_t marked)
{
    for (size_t i = 0; i < count; i++)
        if (!frontiers_may_apply(keeper->engine->topology, &updates[i]))
            return false;
    timekeeper_lock(keeper);
    keeper->marked = MAX(keeper->marked, marked);
    apply(keeper, updates, count, false);
    timekeeper_unlock(keeper);
    return true;
}

void timekeeper_suspend(Timekeeper *keeper)
{
    timekeeper_lock(keeper);
    keeper->view = 0;
    timekeeper_unlock(keeper);
}

void timekeeper_restart(Timekeeper *keeper, uint64_t view, Herald *herald)
{
    timekeeper_lock(keeper);
    frontiers_free(keeper->frontiers);
    keeper->frontiers = frontiers_new(keeper->engine->topology);
    keeper->view = view;
    keeper->marked = 0;
    keeper->herald = herald;
    for (unsigned i = 0; i < keeper->waiters->len; i++) {
        Timing *timing = keeper->waiters->pdata[i];
        timing->awaited = TIME_NONE;
        timing->is_waiting = false;
    }
    timekeeper_unlock(keeper);
}

bool timekeeper_is_finished(Timekeeper *keeper)
{
    bool is_finished = true;
    timekeeper_lock(keeper);
    for (uint32_t location = 0; location < 2 * keeper->engine->topology->components->len; location++)
        is_finished &= time_is_none(frontiers_earliest_at(keeper->frontiers, location));
    for (unsigned i = 0; i < keeper->waiters->len; i++)
        is_finished &= !((const Timing *)keeper->waiters->pdata[i])->is_waiting;
    timekeeper_unlock(keeper);
    return is_finished;
}
