#include "engine/lane.h"

Lane *lane_new(Task **tasks, uint32_t n_tasks, GError **error)
{
    Lane *lane = g_new0(Lane, 1);
    if (!waker_init(&lane->waker, error)) {
        g_free(lane);
        return NULL;
    }
    lane->tasks = tasks;
    lane->n_tasks = n_tasks;
    for (uint32_t i = 0; i < n_tasks; i++)
        tasks[i]->lane = lane;
    return lane;
}

void lane_free(Lane *lane)
{
    waker_clear(&lane->waker);
    g_free(lane);
}

bool lane_next(Lane *lane, Nanos now, Work *work, Nanos *deadline)
{
    for (uint32_t asked = 0; asked < lane->n_tasks; asked++) {
        Task *task = lane->tasks[lane->cursor];
        lane->cursor = (lane->cursor + 1) % lane->n_tasks;
        if (work_next(task, now, work, deadline))
            return true;
    }
    return false;
}

void lane_await(Lane *lane, Nanos now, Work *work)
{
    for (Nanos deadline = NEVER; !lane_next(lane, now, work, &deadline); deadline = NEVER) {
        waker_sleep(&lane->waker, deadline, NULL, 0);
        now = clock_now();
    }
}
