#include "worker/own_metrics.h"

#include "base/log.h"

#define MOST_METRICS 2000

static json_object *describe_measure(const Task *task, const char *name, json_object *value)
{
    json_object *metric = json_object_new_object();
    conf_set_int(metric, "task", task->id);
    conf_set_string(metric, "name", name);
    conf_set_string(metric, "kind", "value");
    json_object_object_add(metric, "value", json_object_get(value));
    return metric;
}

/* Returns how many had no room. */
static int64_t add_measures(json_object *list, Task *task)
{
    g_autoptr(json_object) measures = json_object_new_object();
    task_add_measures(task, measures);
    int64_t n_dropped = 0;
    json_object_iter measure;
    json_object_object_foreachC (measures, measure) {
        if (conf_length(list) < MOST_METRICS)
            json_object_array_add(list, describe_measure(task, measure.key, measure.val));
        else
            n_dropped++;
    }
    return n_dropped;
}

static void add_javas(json_object *answer, JvmHost *jvm)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_object) scrape = jvm_host_scrape(jvm, MOST_METRICS, &error);
    if (scrape == NULL) {
        log_warn("worker", "%s", error->message);
        return;
    }
    json_object_iter member;
    json_object_object_foreachC (scrape, member)
        json_object_object_add(answer, member.key, json_object_get(member.val));
}

static const char *component_of(const Engine *engine, int64_t id)
{
    const Task *task = id >= 1 && id <= engine->topology->n_tasks ? engine->tasks[id] : NULL;
    return task != NULL ? task->component->id : "__system";
}

void own_metrics_describe(const Engine *engine, JvmHost *jvm, json_object *answer)
{
    json_object_object_add(answer, "own", json_object_new_array());
    if (jvm != NULL)
        add_javas(answer, jvm);
    json_object *list = json_object_object_get(answer, "own");
    int64_t n_dropped = conf_count(answer, "own_dropped");
    for (uint32_t id = 1; id <= engine->topology->n_tasks; id++) {
        if (engine->tasks[id] != NULL && task_is_here(engine->tasks[id]))
            n_dropped += add_measures(list, engine->tasks[id]);
    }
    conf_set_int(answer, "own_dropped", n_dropped);
    for (size_t i = 0; i < conf_length(list); i++) {
        json_object *metric = json_object_array_get_idx(list, i);
        conf_set_string(metric, "component", component_of(engine, conf_count(metric, "task")));
    }
}
