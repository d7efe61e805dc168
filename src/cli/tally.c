#include "cli/tally.h"

#include "base/clock.h"
#include "cli/table.h"

/* 0 if the object is NULL. */
static int64_t count_of(json_object *object, const char *key)
{
    return json_object_get_int64(json_object_object_get(object, key));
}

static double gain_in(json_object *later, json_object *earlier, const char *key)
{
    return (double)(count_of(later, key) - count_of(earlier, key));
}

static void add_count(Table *table, int64_t count)
{
    g_autoptr(GString) digits = g_string_new(NULL);
    g_string_printf(digits, "%" G_GINT64_FORMAT, count);
    for (gssize place = (gssize)digits->len - 3; place > 0; place -= 3)
        g_string_insert_c(digits, place, ',');
    table_add(table, "%s", digits->str);
}

static void add_line(Table *table, json_object *component, json_object *before, double span)
{
    bool is_spout = conf_bool(component, "spout", false);
    table_add(table, "%s", conf_string(component, "id", ""));
    add_count(table, count_of(component, "tasks"));
    if (is_spout)
        table_add(table, "-");
    else
        add_count(table, count_of(component, "executed"));
    add_count(table, count_of(component, "emitted"));
    add_count(table, count_of(component, "acked"));
    add_count(table, count_of(component, "failed"));
    add_count(table, count_of(component, is_spout ? "pending" : "queued"));
    add_count(table,
              (int64_t)(gain_in(component, before, is_spout ? "emitted" : "executed") * SECOND / span + 0.5));

    double samples = gain_in(component, before, "latency_samples");
    if (samples > 0)
        table_add(table, "%.2f ms", gain_in(component, before, "latency_ns") / samples / MILLISECOND);
    else
        table_add(table, "-");
    double capacity = span * (double)MAX(count_of(component, "executors"), 1);
    table_add(table, "%.0f%%", MIN(100 * gain_in(component, before, "busy_ns") / capacity, 100));
}

char *tally_text(json_object *answer, json_object *earlier)
{
    g_autoptr(Table) table =
        table_new((const char *const[]){"COMPONENT", ">TASKS", ">EXECUTED", ">EMITTED", ">ACKED", ">FAILED",
                                        ">WAITING", ">PER SEC", ">LATENCY", ">BUSY", NULL});
    double span = MAX(gain_in(answer, earlier, "uptime_ns"), 1);
    json_object *components = json_object_object_get(answer, "components");
    json_object *before = json_object_object_get(earlier, "components");
    for (size_t i = 0; components != NULL && i < json_object_array_length(components); i++)
        add_line(table, json_object_array_get_idx(components, i),
                 before != NULL ? json_object_array_get_idx(before, i) : NULL, span);
    return table_text(table);
}
