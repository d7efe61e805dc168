#include "cli/tally.h"

#include "base/clock.h"
#include "cli/output.h"
#include "cli/table.h"

static double gain_in(json_object *later, json_object *earlier, const char *key)
{
    return (double)(conf_count(later, key) - conf_count(earlier, key));
}

static void set_figure(json_object *component, const char *key, double figure)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    json_object_object_add(
        component, key, json_object_new_double_s(figure, g_ascii_formatd(text, sizeof text, "%.3f", figure)));
}

static void add_rates(json_object *component, json_object *before, double span)
{
    const char *pace = conf_bool(component, "spout", false) ? "emitted" : "executed";
    set_figure(component, "per_second", gain_in(component, before, pace) * SECOND / span);
    double samples = gain_in(component, before, "latency_samples");
    if (samples > 0)
        set_figure(component, "latency_ms", gain_in(component, before, "latency_ns") / samples / MILLISECOND);
    double capacity = span * (double)MAX(conf_count(component, "executors"), 1);
    set_figure(component, "busy", MIN(gain_in(component, before, "busy_ns") / capacity, 1));
}

json_object *tally_components(json_object *answer, json_object *earlier)
{
    json_object *components = json_object_object_get(answer, "components");
    if (!json_object_is_type(components, json_type_array))
        return json_object_new_array();
    components = conf_copy(components);
    json_object *before = json_object_object_get(earlier, "components");
    double span = MAX(gain_in(answer, earlier, "uptime_ns"), 1);
    for (size_t i = 0; i < json_object_array_length(components); i++)
        add_rates(json_object_array_get_idx(components, i),
                  json_object_is_type(before, json_type_array) ? json_object_array_get_idx(before, i) : NULL,
                  span);
    return components;
}

json_object *tally_json(json_object *components)
{
    static const char *const keys[] = {"id",      "spout",       "tasks",      "executors", "executed",
                                       "emitted", "transferred", "acked",      "failed",    "pending",
                                       "queued",  "per_second",  "latency_ms", "busy",      "restarts",
                                       "failure", NULL};
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < json_object_array_length(components); i++)
        json_object_array_add(list, output_pick(json_object_array_get_idx(components, i), keys));
    return list;
}

static double figure_of(json_object *component, const char *key)
{
    return json_object_get_double(json_object_object_get(component, key));
}

static void add_line(Table *table, json_object *component)
{
    bool is_spout = conf_bool(component, "spout", false);
    table_add(table, "%s", conf_string(component, "id", ""));
    table_add_count(table, conf_count(component, "tasks"));
    if (is_spout)
        table_add(table, "-");
    else
        table_add_count(table, conf_count(component, "executed"));
    table_add_count(table, conf_count(component, "emitted"));
    table_add_count(table, conf_count(component, "acked"));
    table_add_count(table, conf_count(component, "failed"));
    table_add_count(table, conf_count(component, is_spout ? "pending" : "queued"));
    table_add_count(table, (int64_t)(figure_of(component, "per_second") + 0.5));
    if (json_object_object_get(component, "latency_ms") != NULL)
        table_add(table, "%.2f ms", figure_of(component, "latency_ms"));
    else
        table_add(table, "-");
    table_add(table, "%.0f%%", 100 * figure_of(component, "busy"));
}

char *tally_text(json_object *answer, json_object *earlier)
{
    g_autoptr(Table) table =
        table_new((const char *const[]){"COMPONENT", ">TASKS", ">EXECUTED", ">EMITTED", ">ACKED", ">FAILED",
                                        ">WAITING", ">PER SEC", ">LATENCY", ">BUSY", NULL});
    g_autoptr(json_object) components = tally_components(answer, earlier);
    for (size_t i = 0; i < json_object_array_length(components); i++)
        add_line(table, json_object_array_get_idx(components, i));
    return table_text(table);
}
