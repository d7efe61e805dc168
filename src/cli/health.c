#include "cli/health.h"

#include "cli/output.h"

/* A worker that has not answered by now is taken for stuck rather than for starting. */
#define STARTING_SECS 30

const char *health_name(Health health)
{
    static const char *const names[] = {
        [HEALTH_UNKNOWN] = "unknown",           [HEALTH_HEALTHY] = "healthy",
        [HEALTH_WAITING] = "waiting",           [HEALTH_STARTING] = "starting",
        [HEALTH_UNRESPONSIVE] = "unresponsive", [HEALTH_CRASH_LOOP] = "crash loop",
    };
    return names[health];
}

static char *count_times(int count)
{
    return count == 1 ? g_strdup("once") : g_strdup_printf("%d times", count);
}

static char *blame_worker(json_object *worker, bool is_looping)
{
    if (conf_string(worker, "failure", NULL) == NULL)
        return NULL;
    g_autofree char *times = count_times(conf_int(worker, is_looping ? "failures_in_a_row" : "failures", 0));
    g_autofree char *age = output_duration(conf_int(worker, "failed_secs_ago", 0));
    const char *component = conf_string(worker, "failed_component", NULL);
    return g_strdup_printf("the worker failed %s%s, last %s ago%s%s: %s", times,
                           is_looping ? " in a row" : "", age, component != NULL ? " in " : "",
                           component != NULL ? component : "", conf_string(worker, "failure", NULL));
}

/* Of the first component whose children are looping, or else have restarted at all. */
static char *blame_child(json_object *figures, bool is_looping)
{
    json_object *components = json_object_object_get(figures, "components");
    size_t count =
        json_object_is_type(components, json_type_array) ? json_object_array_length(components) : 0;
    for (size_t i = 0; i < count; i++) {
        json_object *component = json_object_array_get_idx(components, i);
        if (is_looping ? !conf_bool(component, "looping", false) : conf_int(component, "restarts", 0) == 0)
            continue;
        g_autofree char *times = count_times(conf_int(component, "restarts", 0));
        return g_strdup_printf("a child of %s failed %s: %s", conf_string(component, "id", ""), times,
                               conf_string(component, "failure", ""));
    }
    return NULL;
}

Health health_judge(json_object *worker, char **remark)
{
    if (worker == NULL) {
        *remark = g_strdup("no slot is free: kill a topology, or add to supervisor.slots.ports");
        return HEALTH_WAITING;
    }
    json_object *figures = json_object_object_get(worker, "figures");
    *remark = conf_bool(worker, "looping", false) ? blame_worker(worker, true) : blame_child(figures, true);
    if (*remark != NULL)
        return HEALTH_CRASH_LOOP;
    if (figures == NULL && conf_int(worker, "uptime_secs", 0) >= STARTING_SECS) {
        *remark = g_strdup_printf("the worker, pid %d, is not answering: see `bora logs`",
                                  conf_int(worker, "pid", 0));
        return HEALTH_UNRESPONSIVE;
    }
    /* A child's failure is in this worker's life, and so the later one. */
    *remark = blame_child(figures, false);
    if (*remark == NULL)
        *remark = blame_worker(worker, false);
    return figures != NULL ? HEALTH_HEALTHY : HEALTH_STARTING;
}
