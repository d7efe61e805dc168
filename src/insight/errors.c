#include "insight/errors.h"

#include "insight/present.h"

typedef struct {
    const char *component;
    const WireReportedError *error;
} Report;

static int oldest_first(const void *left, const void *right)
{
    const Report *a = left, *b = right;
    if (a->error->time_secs != b->error->time_secs)
        return a->error->time_secs < b->error->time_secs ? -1 : 1;
    return strcmp(a->component, b->component);
}

/* The reports borrow from `info`, which has each component's newest first. */
static GArray *gather(const WireTopologyInfo *info, const char *wanted)
{
    GArray *reports = g_array_new(false, false, sizeof(Report));
    GHashTableIter entries;
    void *component, *list;
    for (g_hash_table_iter_init(&entries, info->errors);
         g_hash_table_iter_next(&entries, &component, &list);) {
        const GPtrArray *errors = list;
        for (unsigned i = errors->len; (wanted == NULL || g_str_equal(component, wanted)) && i-- > 0;)
            g_array_append_vals(reports, &(Report){component, errors->pdata[i]}, 1);
    }
    g_array_sort(reports, oldest_first);
    return reports;
}

static json_object *describe(const Report *report)
{
    const WireReportedError *error = report->error;
    json_object *object = json_object_new_object();
    conf_set_string(object, "component", report->component);
    conf_set_int(object, "time_secs", error->time_secs);
    present_set_text(object, "host", error->host);
    json_object_object_add(object, "port", error->__isset_port ? json_object_new_int(error->port) : NULL);
    conf_set_string(object, "message", error->message);
    return object;
}

json_object *errors_json(const WireTopologyInfo *info, const char *component)
{
    g_autoptr(GArray) reports = gather(info, component);
    json_object *list = json_object_new_array();
    for (unsigned i = 0; i < reports->len; i++)
        json_object_array_add(list, describe(&g_array_index(reports, Report, i)));
    return list;
}
