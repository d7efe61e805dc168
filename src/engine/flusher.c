#include "engine/flusher.h"

Flusher *flusher_new(GError **error)
{
    Flusher *flusher = g_new0(Flusher, 1);
    flusher->tasks = g_ptr_array_new();
    if (!waker_init(&flusher->waker, error))
        g_clear_pointer(&flusher, flusher_free);
    return flusher;
}

void flusher_free(Flusher *flusher)
{
    waker_clear(&flusher->waker);
    g_ptr_array_unref(flusher->tasks);
    g_free(flusher);
}

void flusher_watch(Flusher *flusher, Task *task)
{
    task->flusher = flusher;
    g_ptr_array_add(flusher->tasks, task);
}

void flusher_arm(Flusher *flusher)
{
    atomic_store(&flusher->wanted, true);
    if (atomic_load(&flusher->disarmed) && atomic_exchange(&flusher->disarmed, false))
        waker_wake(&flusher->waker);
}

Task *flusher_next(Flusher *flusher, Nanos now, Nanos *deadline)
{
    for (unsigned asked = 0; asked < flusher->tasks->len; asked++) {
        Task *task = flusher->tasks->pdata[flusher->cursor];
        flusher->cursor = (flusher->cursor + 1) % flusher->tasks->len;
        Nanos since = atomic_load(&task->output_since);
        if (since == 0)
            continue;
        if (since + FLOW_LATENCY <= now && atomic_compare_exchange_strong(&task->output_since, &since, now))
            return task;
        if (since != 0)
            *deadline = MIN(*deadline, since + FLOW_LATENCY);
    }
    return NULL;
}

Task *flusher_await(Flusher *flusher)
{
    for (;;) {
        /* While output keeps coming it sleeps by the clock, so that emitting threads need not wake it. */
        Nanos now = clock_now();
        Nanos deadline = atomic_exchange(&flusher->wanted, false) ? now + FLOW_LATENCY : NEVER;
        Task *task = flusher_next(flusher, now, &deadline);
        if (task != NULL)
            return task;
        if (deadline == NEVER) {
            atomic_store(&flusher->disarmed, true);
            if (atomic_load(&flusher->wanted))
                continue;
        }
        waker_sleep(&flusher->waker, deadline, NULL, 0);
    }
}
