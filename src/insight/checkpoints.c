#include "insight/checkpoints.h"

#include "insight/health.h"
#include "insight/present.h"
#include "insight/table.h"
#include "topology/protection_json.h"

static json_object *answer_at(json_object *workers, size_t place)
{
    return json_object_object_get(json_object_array_get_idx(workers, place), "recovery");
}

static bool is_primary(json_object *task)
{
    return g_str_equal(conf_string(task, "role", ""), "primary");
}

/* ---- In brief ---- */

json_object *checkpoints_summary(json_object *workers)
{
    json_object *latest = NULL;
    int64_t n_failed = 0, state_bytes = 0, log_bytes = 0;
    for (size_t i = 0; i < conf_length(workers); i++) {
        json_object *answer = answer_at(workers, i), *tasks = json_object_object_get(answer, "tasks");
        if (latest == NULL || conf_count(answer, "epoch") > conf_count(latest, "epoch"))
            latest = answer;
        n_failed = MAX(n_failed, conf_count(answer, "failed_checkpoints"));
        log_bytes += conf_count(answer, "log_bytes");
        for (size_t j = 0; j < conf_length(tasks); j++) {
            json_object *task = json_object_array_get_idx(tasks, j);
            state_bytes += is_primary(task) ? conf_count(task, "state_bytes") : 0;
        }
    }
    if (latest == NULL)
        return NULL;
    json_object *summary = present_pick(NULL, (const char *const[]){"epoch", "time_ms", NULL});
    if (conf_count(latest, "epoch") > 0) {
        conf_set_int(summary, "epoch", conf_count(latest, "epoch"));
        conf_set_int(summary, "time_ms", conf_count(latest, "epoch_ms"));
    }
    conf_set_int(summary, "failed", n_failed);
    conf_set_int(summary, "state_bytes", state_bytes);
    conf_set_int(summary, "log_bytes", log_bytes);
    return summary;
}

char *checkpoints_line(json_object *summary, int64_t now_ms)
{
    GString *line = g_string_new("checkpoints: ");
    g_autofree char *age = present_duration((now_ms - conf_count(summary, "time_ms")) / 1000);
    g_autofree char *size = g_format_size((guint64)conf_count(summary, "state_bytes"));
    if (conf_count(summary, "epoch") > 0)
        g_string_append_printf(line, "the latest began %s ago; the state is %s", age, size);
    else
        g_string_append(line, summary != NULL ? "none is complete yet" : "no worker answers");
    if (conf_count(summary, "failed") > 0)
        g_string_append_printf(line, "; %" G_GINT64_FORMAT " failed", conf_count(summary, "failed"));
    return g_string_free(line, false);
}

/* ---- In full ---- */

/* The leader's word counts, since it sets the pace. NULL if nobody has said. */
static json_object *find_interval(json_object *workers, const char *id)
{
    json_object *interval = NULL;
    for (size_t i = 0; i < conf_length(workers); i++) {
        json_object *components = json_object_object_get(answer_at(workers, i), "components");
        for (size_t j = 0; j < conf_length(components); j++) {
            json_object *component = json_object_array_get_idx(components, j);
            if (g_str_equal(conf_string(component, "id", ""), id) &&
                conf_count(component, "interval_ms") > 0 &&
                (interval == NULL || conf_bool(answer_at(workers, i), "leads", false)))
                interval = json_object_object_get(component, "interval_ms");
        }
    }
    return interval;
}

static json_object *describe_components(const Topology *graph, json_object *workers)
{
    json_object *list = json_object_new_array();
    for (unsigned i = 0; i < graph->components->len; i++) {
        const Component *component = graph->components->pdata[i];
        if (component->is_system)
            continue;
        json_object *entry = protection_json(component);
        json_object_object_add(entry, "interval_ms", conf_copy(find_interval(workers, component->id)));
        conf_set_bool(entry, "durable", component->protection.is_durable);
        conf_set_bool(entry, "remote", component->protection.is_remote);
        json_object_array_add(list, entry);
    }
    return list;
}

static char *address_by(json_object *worker, const char *key)
{
    return g_strdup_printf("%s:%d", conf_string(worker, key, ""), conf_int(worker, "port", 0));
}

/* Workers know each other by node, and people know them by host. */
static char *address_of_slot(json_object *workers, const char *slot)
{
    for (size_t i = 0; slot != NULL && i < conf_length(workers); i++) {
        g_autofree char *own = address_by(json_object_array_get_idx(workers, i), "node");
        if (g_str_equal(own, slot))
            return address_by(json_object_array_get_idx(workers, i), "host");
    }
    return g_strdup(slot);
}

static int compare_tasks(const void *left, const void *right)
{
    json_object *one = *(json_object *const *)left, *other = *(json_object *const *)right;
    int order = conf_int(one, "task", 0) - conf_int(other, "task", 0);
    return order != 0 ? order : is_primary(other) - is_primary(one);
}

static json_object *describe_tasks(json_object *workers)
{
    static const char *const keys[] = {"task",        "component",   "index",  "role",
                                       "running",     "at_home",     "starts", "restored_from",
                                       "state_bytes", "saved_bytes", NULL};
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < conf_length(workers); i++) {
        json_object *tasks = json_object_object_get(answer_at(workers, i), "tasks");
        g_autofree char *place = address_by(json_object_array_get_idx(workers, i), "host");
        for (size_t j = 0; j < conf_length(tasks); j++) {
            json_object *task = json_object_array_get_idx(tasks, j), *entry = present_pick(task, keys);
            g_autofree char *standby = address_of_slot(workers, conf_string(task, "standby", NULL));
            conf_set_string(entry, "worker", place);
            present_set_text(entry, "standby", standby);
            json_object_array_add(list, entry);
        }
    }
    json_object_array_sort(list, compare_tasks);
    return list;
}

static json_object *list_troubles(json_object *workers)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < conf_length(workers); i++) {
        json_object *worker = json_object_array_get_idx(workers, i), *answer = answer_at(workers, i);
        const char *trouble = answer != NULL ? conf_string(answer, "trouble", NULL)
                                             : conf_string(worker, "unreachable", "it is not answering");
        g_autofree char *line = trouble != NULL ? health_attribute(worker, trouble) : NULL;
        if (line != NULL)
            json_object_array_add(list, json_object_new_string(line));
    }
    if (conf_length(workers) == 0)
        json_object_array_add(list, json_object_new_string("it has no worker"));
    return list;
}

json_object *checkpoints_report(const Topology *graph, json_object *workers)
{
    json_object *report = json_object_new_object();
    json_object_object_add(report, "checkpoints", checkpoints_summary(workers));
    json_object_object_add(report, "troubles", list_troubles(workers));
    json_object_object_add(report, "components", describe_components(graph, workers));
    json_object_object_add(report, "tasks", describe_tasks(workers));
    return report;
}

/* ---- For a terminal ---- */

static char *tabulate_components(json_object *components)
{
    g_autoptr(Table) table =
        table_new((const char *const[]){"COMPONENT", "MODE", "PRECISION", ">INTERVAL", "WHY", NULL});
    for (size_t i = 0; i < conf_length(components); i++) {
        json_object *component = json_object_array_get_idx(components, i);
        table_add(table, "%s", conf_string(component, "id", ""));
        table_add(table, "%s%s%s", conf_string(component, "mode", ""),
                  conf_bool(component, "durable", false) ? ", durable" : "",
                  conf_bool(component, "remote", false) ? ", remote" : "");
        table_add(table, "%s", conf_string(component, "precision", ""));
        if (conf_count(component, "interval_ms") > 0)
            table_add(table, "%" G_GINT64_FORMAT " ms", conf_count(component, "interval_ms"));
        else
            table_add(table, "-");
        table_add(table, "%s", conf_string(component, "reason", ""));
    }
    return table_text(table);
}

static char *tabulate_tasks(json_object *tasks)
{
    g_autoptr(Table) table =
        table_new((const char *const[]){"TASK", "ROLE", "WORKER", "STANDBY", ">STARTS", ">STATE", NULL});
    for (size_t i = 0; i < conf_length(tasks); i++) {
        json_object *task = json_object_array_get_idx(tasks, i);
        g_autofree char *size = g_format_size((guint64)conf_count(task, "state_bytes"));
        table_add(table, "%s:%d", conf_string(task, "component", ""), conf_int(task, "task", 0));
        table_add(table, "%s%s", conf_string(task, "role", ""),
                  conf_bool(task, "running", false) ? "" : " (waiting)");
        table_add(table, "%s%s", conf_string(task, "worker", ""),
                  is_primary(task) && !conf_bool(task, "at_home", true) ? " (moved)" : "");
        table_add(table, "%s", conf_string(task, "standby", "-"));
        table_add_count(table, conf_count(task, "starts"));
        table_add(table, "%s", size);
    }
    return table_text(table);
}

char *checkpoints_text(json_object *report, int64_t now_ms)
{
    g_autofree char *line = checkpoints_line(json_object_object_get(report, "checkpoints"), now_ms);
    GString *text = g_string_append_c(g_string_new(line), '\n');
    g_auto(GStrv) troubles = conf_strings(report, "troubles");
    for (GStrv trouble = troubles; *trouble != NULL; trouble++) {
        g_autofree char *safe = table_printable(*trouble);
        g_string_append_printf(text, "problem: %s\n", safe);
    }
    json_object *tasks = json_object_object_get(report, "tasks");
    g_autofree char *modes = tabulate_components(json_object_object_get(report, "components"));
    g_autofree char *places = conf_length(tasks) > 0 ? tabulate_tasks(tasks) : NULL;
    g_string_append_printf(text, "\n%s", modes);
    if (places != NULL)
        g_string_append_printf(text, "\n%s", places);
    return g_string_free(text, false);
}
