/* Errors, logs and metrics. */
#include "sdk/task.h"

#define REPORTS_PER_SECOND 20
#define MOST_METRICS 256

/* The whole is not in a callback while its parts are. */
static bora_task *lock_whole(bora_task *task)
{
    if (task->whole != task)
        pthread_mutex_lock(&task->whole->lock);
    return task->whole;
}

static void unlock_whole(bora_task *task)
{
    if (task->whole != task)
        pthread_mutex_unlock(&task->whole->lock);
}

static const char *scratch_format(bora_task *task, const char *format, ...) BORA_PRINTF(2);

static const char *scratch_format(bora_task *task, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_format(&task->scratch, format, arguments);
    va_end(arguments);
    return text;
}

static void keep_first_error(bora_task *task, bora_status status, const char *format, va_list arguments)
{
    if (task->status != BORA_OK)
        return;
    task->status = status;
    task->is_unusual = true;
    task->error = scratch_format(task, "%s: %s", task->place.component,
                                 arena_format(&task->scratch, format, arguments));
}

void task_set_error(bora_task *task, bora_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    keep_first_error(task, status, format, arguments);
    va_end(arguments);
}

void bora_raise(bora_task *task, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    keep_first_error(task, BORA_ERROR_RAISED, format, arguments);
    va_end(arguments);
}

bora_status bora_status_of(const bora_task *task)
{
    return task->status;
}

const char *bora_error(const bora_task *task)
{
    return task->status != BORA_OK ? task->error : NULL;
}

void bora_clear_error(bora_task *task)
{
    task->status = BORA_OK;
    draft_reset(&task->draft);
}

void task_log_unreported(bora_task *task)
{
    if (task->whole->unreported > 0)
        bora_log(task, BORA_LOG_WARN, "%lu errors came too fast to be reported", task->whole->unreported);
    task->whole->unreported = 0;
}

void task_report_error(bora_task *task)
{
    int64_t second = bora_now_ms(task) / 1000;
    bora_task *whole = lock_whole(task);
    whole->reports = second == whole->report_second ? whole->reports + 1 : 1;
    whole->report_second = second;
    if (whole->reports > REPORTS_PER_SECOND) {
        whole->unreported++;
    } else {
        task_log_unreported(task);
        task->port->report(task->context, task->error);
    }
    unlock_whole(task);
}

void bora_log(bora_task *task, bora_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_format(&task->scratch, format, arguments);
    va_end(arguments);
    task->port->log(task->context, level <= BORA_LOG_ERROR ? level : BORA_LOG_ERROR, text);
}

/* NULL after an error. */
static Metric *find_metric(bora_task *task, Buffer *metrics, const char *name)
{
    size_t count = BUFFER_COUNT(metrics, Metric);
    for (size_t i = 0; i < count; i++) {
        Metric *metric = BUFFER_ITEMS(metrics, Metric) + i;
        if (strcmp(metric->name, name) == 0)
            return metric;
    }
    if (count == MOST_METRICS) {
        task_set_error(task, BORA_ERROR_LIMIT,
                       "the metric '%s' is one more than a task's %d: keep names fixed", name, MOST_METRICS);
        return NULL;
    }
    Metric *metric = BUFFER_PUSH(metrics, Metric);
    *metric = (Metric){.name = arena_copy(&task->place.arena, span_of(name))};
    return metric;
}

static void update_metric(bora_task *task, const char *name, double number, bool adds)
{
    Metric *metric = find_metric(task, &lock_whole(task)->metrics, name);
    if (metric != NULL) {
        metric->value = adds ? metric->value + number : number;
        metric->is_sent = false;
        task->has_unsent_metrics = true;
    }
    unlock_whole(task);
}

void bora_metric_add(bora_task *task, const char *name, double amount)
{
    update_metric(task, name, amount, true);
}

void bora_metric_set(bora_task *task, const char *name, double value)
{
    update_metric(task, name, value, false);
}

void task_send_metrics(bora_task *task)
{
    const Buffer *metrics = &lock_whole(task)->metrics;
    for (size_t i = 0; i < BUFFER_COUNT(metrics, Metric); i++) {
        Metric *metric = BUFFER_ITEMS(metrics, Metric) + i;
        if (!metric->is_sent)
            task->port->metric(task->context, metric->name, metric->value);
        metric->is_sent = true;
    }
    unlock_whole(task);
    task->has_unsent_metrics = false;
}
