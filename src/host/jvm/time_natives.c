#include "host/jvm/time_natives.h"

#include "base/error.h"
#include "engine/timing.h"
#include "host/jvm/natives.h"

/* TaskClock.Call in Java. The last three come with the outbox empty and locked. */
typedef enum {
    CALL_MAKE_AWARE,
    CALL_CURRENT,
    CALL_NOTIFIED,
    CALL_FRONTIER,
    CALL_IS_TENTATIVE,
    CALL_NOTIFY_AT,
    CALL_SEND_AT,
    CALL_SEND_NOW,
    CALL_ADVANCE,
} ClockCall;

static bool change_sending(Timing *timing, ClockCall call, Time time, GError **error)
{
    if ((call == CALL_SEND_AT && !timing_check_sending(timing, time, error)) ||
        (call == CALL_ADVANCE && !timing_advance(timing, time.epoch, error)))
        return false;
    timing_set_sending(timing, call == CALL_SEND_AT ? time : timing->current);
    return true;
}

static bool answer(const Work *work, ClockCall call, Time *time, GError **error)
{
    Timing *timing = work->task->timing;
    if (timing == NULL)
        return timing_refuse_untimed(error);
    switch (call) {
    case CALL_MAKE_AWARE:
        timing_make_aware(timing);
        return true;
    case CALL_CURRENT:
        *time = timing->current;
        return true;
    case CALL_NOTIFIED:
        *time = work->time;
        return true;
    case CALL_FRONTIER:
        *time = timing_read_frontier(timing);
        return true;
    case CALL_IS_TENTATIVE:
        *time = timing->is_tentative ? timing->current : TIME_NONE;
        return true;
    case CALL_NOTIFY_AT:
        return timing_notify_at(timing, *time, error);
    default:
        return change_sending(timing, call, *time, error);
    }
}

jbyteArray time_natives_answer(JNIEnv *env, const Work *work, jint call, jlongArray cells)
{
    jlong numbers[1 + TIME_MOST_LOOPS];
    (*env)->GetLongArrayRegion(env, cells, 0, G_N_ELEMENTS(numbers), numbers);
    Time time = {.epoch = (uint64_t)numbers[0]};
    for (int i = 0; i < TIME_MOST_LOOPS; i++)
        time.loops[i] = (uint32_t)numbers[1 + i];
    g_autoptr(GError) error = NULL;
    if (!answer(work, (ClockCall)call, &time, &error)) {
        g_autofree char *refusal = g_strdup_printf("%s: %s", work->task->component->id, error->message);
        return natives_to_java(env, refusal, strlen(refusal));
    }
    numbers[0] = (jlong)time.epoch;
    for (int i = 0; i < TIME_MOST_LOOPS; i++)
        numbers[1 + i] = time.loops[i];
    (*env)->SetLongArrayRegion(env, cells, 0, G_N_ELEMENTS(numbers), numbers);
    return NULL;
}
