/* What a component's own json_conf decides: its parallelism, and the settings in which it differs. */
#include "topology/seal.h"

#include "base/conf.h"
#include "base/error.h"
#include "base/settings_table.h"

static const char *const fixed_keys[] = {
#include "topology/fixed_keys.def"
};

static int match_key(const void *key, const void *entry)
{
    return strcmp(key, *(const char *const *)entry);
}

static bool may_override(const char *key)
{
    return bsearch(key, fixed_keys, G_N_ELEMENTS(fixed_keys), sizeof *fixed_keys, match_key) == NULL;
}

/* Reads the component's own value, else the topology's. Null leaves *count as it is. */
static bool read_count(const Component *component, json_object *own, json_object *conf, const char *key,
                       int least, int *count, GError **error)
{
    json_object *value = NULL;
    if (!json_object_object_get_ex(own, key, &value))
        value = json_object_object_get(conf, key);
    if (value == NULL)
        return true;

    int64_t integer;
    if (!conf_as_integer(value, &integer) || integer < least || integer > INT_MAX) {
        g_autoptr(json_object) shown = conf_copy(value);
        return error_set(error, ERROR_INVALID,
                         "component '%s' has %s = %s: give a whole number, %d or more, or null",
                         component->id, key, conf_text(shown), least);
    }
    *count = (int)integer;
    return true;
}

/* A new reference. A quoted number or boolean becomes what it spells. */
static json_object *in_proper_form(const char *key, json_object *value)
{
    const Setting *setting = settings_table_find(key);
    json_object *proper = setting != NULL ? setting_type_read(setting->type, value) : NULL;
    return proper != NULL ? proper : json_object_get(value);
}

json_object *component_own_conf(const Component *component, GError **error)
{
    json_object *own = conf_parse(component->json_conf != NULL ? component->json_conf : "{}", error);
    if (own == NULL)
        g_prefix_error(error, "component '%s' needs a JSON object as its json_conf: ", component->id);
    return own;
}

bool component_configure(Component *component, json_object *conf, GError **error)
{
    g_autoptr(json_object) own = component_own_conf(component, error);
    if (own == NULL)
        return false;
    if (component->parallelism_hint < 1)
        return error_set(error, ERROR_INVALID, "component '%s' has a parallelism of %d: give 1 or more",
                         component->id, component->parallelism_hint);

    int n_tasks = component->parallelism_hint;
    int max_tasks = INT_MAX;
    int only_checked;
    if (!read_count(component, own, conf, "topology.tasks", 1, &n_tasks, error) ||
        !read_count(component, own, conf, "topology.max.task.parallelism", 1, &max_tasks, error) ||
        !read_count(component, own, conf, "topology.tick.tuple.freq.secs", 1, &only_checked, error) ||
        !read_count(component, own, conf, "topology.max.spout.pending", 0, &only_checked, error))
        return false;
    component->max_tasks = (uint32_t)max_tasks;
    component->n_tasks = (uint32_t)MIN(n_tasks, max_tasks);
    component->n_executors = MIN((uint32_t)component->parallelism_hint, component->n_tasks);

    json_object_iter entry;
    json_object_object_foreachC (own, entry)
        if (may_override(entry.key))
            json_object_object_add(component->overrides, entry.key, in_proper_form(entry.key, entry.val));
    return true;
}
