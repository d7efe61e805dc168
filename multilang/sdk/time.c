/* Logical time. The worker keeps it, and checks every request. */
#include "sdk/task.h"

static bool ask(bora_task *task, TimeCall call, const char *name, bora_time *time)
{
    const char *refusal =
        PORT_HAS(task->port, time) && task->port->time != NULL
            ? task->port->time(task->context, call, time)
            : "logical time needs the component to run inside a Bora worker: name its .so file";
    if (refusal != NULL)
        task_set_error(task, BORA_ERROR_TIME, "%s: %s", name, refusal);
    return refusal == NULL;
}

static bora_time read_time(bora_task *task, TimeCall call, const char *name)
{
    bora_time time = {0};
    ask(task, call, name, &time);
    return time;
}

bora_time bora_time_of(bora_task *task)
{
    return read_time(task, TIME_CURRENT, "bora_time_of");
}

bora_time bora_frontier(bora_task *task)
{
    return read_time(task, TIME_FRONTIER, "bora_frontier");
}

int bora_loop_depth(bora_task *task)
{
    return (int)read_time(task, TIME_DEPTH, "bora_loop_depth").epoch;
}

bool bora_is_tentative(bora_task *task)
{
    return read_time(task, TIME_IS_TENTATIVE, "bora_is_tentative").epoch != 0;
}

void bora_send_at(bora_task *task, bora_time time)
{
    task->is_unusual = true;
    task->draft.has_time = ask(task, TIME_CHECK, "bora_send_at", &time);
    task->draft.time = time;
}

void bora_notify_at(bora_task *task, bora_time time)
{
    if (task->component.notify == NULL)
        task_set_error(task, BORA_ERROR_USAGE, "bora_notify_at needs the component to have a `notify`");
    else
        ask(task, TIME_NOTIFY_AT, "bora_notify_at", &time);
}

void bora_advance(bora_task *task, uint64_t epoch)
{
    if (task->status != BORA_OK) /* what it should have emitted in this epoch was not */
        return;
    task_hand_over_tray(task);
    ask(task, TIME_ADVANCE, "bora_advance", &(bora_time){.epoch = epoch});
}
