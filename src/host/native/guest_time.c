#include "host/native/guest_time.h"

#include "base/error.h"
#include "engine/timing.h"

void guest_time_switch(Guest *guest, Time time)
{
    Task *task = guest->task;
    if (time_equals(task->timing->sending, time))
        return;
    for (uint32_t i = 0; atomic_load(&task->output_since) != 0 && i < task->n_channels; i++)
        if (guest->outbox.open[i] != NULL)
            timing_mark(task->timing, guest->outbox.open[i]);
    timing_set_sending(task->timing, time);
}

static void follow_current(Guest *guest)
{
    Timing *timing = guest->task->timing;
    biased_lock_take(&guest->lock);
    guest_time_switch(guest, timing->current);
    biased_lock_release(&guest->lock);
}

void guest_time_open(Guest *guest, bool is_aware)
{
    if (is_aware)
        timing_make_aware(guest->task->timing);
    guest_time_begin(guest);
}

void guest_time_begin(Guest *guest)
{
    if (timing_is_aware(guest->task->timing))
        follow_current(guest);
}

static bool answer(Guest *guest, TimeCall call, bora_time *time, GError **error)
{
    Timing *timing = guest->task->timing;
    if (timing == NULL)
        return timing_refuse_untimed(error);
    switch (call) {
    case TIME_CURRENT:
        *time = time_to_sdk(timing->current);
        return true;
    case TIME_FRONTIER:
        *time = time_to_sdk(timing_read_frontier(timing));
        return true;
    case TIME_DEPTH:
        time->epoch = guest->task->component->clocking.depth;
        return true;
    case TIME_IS_TENTATIVE:
        time->epoch = timing->is_tentative;
        return true;
    case TIME_CHECK:
        return timing_is_aware(timing)
                   ? timing_check_sending(timing, time_from_sdk(time), error)
                   : error_set(error, ERROR_INVALID,
                               "a bolt that chooses its times needs a `notify`, which may do nothing");
    case TIME_NOTIFY_AT:
        return timing_notify_at(timing, time_from_sdk(time), error);
    case TIME_ADVANCE:
        if (!timing_advance(timing, time->epoch, error))
            return false;
        follow_current(guest);
        return true;
    }
    return error_set(error, ERROR_INVALID, "this worker is older than the library: upgrade Bora");
}

const char *guest_time_answer(void *context, TimeCall call, bora_time *time)
{
    Guest *guest = context;
    g_clear_error(&guest->time_refusal);
    return answer(guest, call, time, &guest->time_refusal) ? NULL : guest->time_refusal->message;
}
