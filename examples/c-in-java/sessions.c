/* Gathers each user's page views into sessions. One ends after sessions.gap.millis without a view. */
#include <bora.h>

typedef struct {
    int64_t views;
    int64_t first_ms;
    int64_t last_ms;
} Session;

static void add_view(bora_task *task, bora_tuple *view)
{
    (void)view;
    Session *session = bora_state(task, sizeof *session);
    if (session->views++ == 0)
        session->first_ms = bora_now_ms(task);
    session->last_ms = bora_now_ms(task);
    bora_timer(task, *(const int64_t *)bora_data(task));
}

static void end_session(bora_task *task)
{
    const Session *session = bora_state(task, sizeof *session);
    bora_put(task, bora_key(task, 0));
    bora_put_int(task, session->views);
    bora_put_int(task, session->last_ms - session->first_ms);
    bora_emit(task);
    bora_state_delete(task);
    bora_metric_add(task, "sessions", 1);
}

static void read_gap(bora_task *task)
{
    *(int64_t *)bora_data(task) = bora_setting_int(task, "sessions.gap.millis", 500);
}

static const bora_component sessions = {
    .name = "sessions",
    .data_size = sizeof(int64_t),
    .key = "user",
    .open = read_gap,
    .execute = add_view,
    .timer = end_session,
};

BORA_COMPONENTS(&sessions)
