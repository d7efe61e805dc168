#include "topology/wishes.h"

#include "base/conf.h"
#include "base/error.h"

static const char *const mode_names[] = {"none", "amnesia", "upstream", "passive", "active", NULL};
static const char *const precision_names[] = {"gaps", "at-least-once", "exact", NULL};
static const char *const keys[] = {"mode",          "precision", "deadline.millis", "state", "history.secs",
                                   "deterministic", "durable",   "interval.millis", NULL};

const char *mode_name(Mode mode)
{
    return mode_names[mode];
}

const char *precision_name(Precision precision)
{
    return precision_names[precision];
}

static bool check_name(const Topology *topology, const char *key, const char *id, GError **error)
{
    const Component *component = topology_component(topology, id);
    return (component != NULL && !component->is_system) ||
           error_set(error, ERROR_INVALID, "%s names '%s', which is none of the topology's components", key,
                     id);
}

static bool check_entry(const char *id, json_object *entry, GError **error)
{
    if (!json_object_is_type(entry, json_type_object))
        return error_set(error, ERROR_INVALID,
                         PROTECTION_COMPONENTS_KEY " needs a map for '%s', such as {\"mode\": \"passive\"}",
                         id);
    json_object_iter member;
    json_object_object_foreachC (entry, member) {
        if (!g_strv_contains(keys, member.key)) {
            g_autofree char *known = g_strjoinv(", ", (GStrv)keys);
            return error_set(error, ERROR_INVALID,
                             PROTECTION_COMPONENTS_KEY " gives '%s' a '%s': choose from %s", id, member.key,
                             known);
        }
    }
    return true;
}

bool wishes_check_names(const Topology *topology, json_object *conf, GError **error)
{
    json_object *entries = json_object_object_get(conf, PROTECTION_COMPONENTS_KEY);
    json_object_iter entry;
    if (json_object_is_type(entries, json_type_object)) {
        json_object_object_foreachC (entries, entry) {
            if (!check_name(topology, PROTECTION_COMPONENTS_KEY, entry.key, error) ||
                !check_entry(entry.key, entry.val, error))
                return false;
        }
    }
    g_auto(GStrv) remote = conf_strings(conf, PROTECTION_REMOTE_KEY);
    for (GStrv id = remote; *id != NULL; id++) {
        if (!check_name(topology, PROTECTION_REMOTE_KEY, *id, error))
            return false;
    }
    return true;
}

/* Keeps the first error. */
typedef struct {
    const Component *component;
    json_object *conf;
    GError *error;
} Reading;

static json_object *own_value(const Reading *reading, const char *key)
{
    json_object *entries = json_object_object_get(reading->conf, PROTECTION_COMPONENTS_KEY);
    json_object *value = json_object_object_get(json_object_object_get(entries, reading->component->id), key);
    g_autofree char *whole_key = g_strconcat(PROTECTION_PREFIX, key, NULL);
    return value != NULL ? value : json_object_object_get(reading->component->overrides, whole_key);
}

static json_object *value_of(const Reading *reading, const char *key)
{
    json_object *own = own_value(reading, key);
    g_autofree char *whole_key = g_strconcat(PROTECTION_PREFIX, key, NULL);
    return own != NULL ? own : json_object_object_get(reading->conf, whole_key);
}

static void refuse(Reading *reading, const char *key, json_object *value, const char *remedy)
{
    g_autoptr(json_object) shown = conf_copy(value);
    if (reading->error == NULL)
        error_set(&reading->error, ERROR_INVALID, "component '%s' has " PROTECTION_PREFIX "%s = %s: give %s",
                  reading->component->id, key, conf_text(shown), remedy);
}

/* -1 if `value` is NULL. */
static int read_choice(Reading *reading, const char *key, json_object *value, const char *const *names)
{
    for (int i = 0; json_object_is_type(value, json_type_string) && names[i] != NULL; i++) {
        if (g_str_equal(json_object_get_string(value), names[i]))
            return i;
    }
    g_autofree char *listed = g_strjoinv(", ", (GStrv)names);
    g_autofree char *remedy = g_strconcat("one of ", listed, NULL);
    if (value != NULL)
        refuse(reading, key, value, remedy);
    return -1;
}

static int64_t read_positive(Reading *reading, const char *key)
{
    json_object *value = value_of(reading, key);
    int64_t number = 0;
    if (value == NULL || (conf_as_integer(value, &number) && number > 0 && number <= INT_MAX))
        return number;
    refuse(reading, key, value, "a whole number, 1 or more");
    return 0;
}

static bool read_flag(Reading *reading, const char *key)
{
    json_object *value = value_of(reading, key);
    bool flag = false;
    if (value != NULL && !conf_as_boolean(value, &flag))
        refuse(reading, key, value, "true or false");
    return flag;
}

/* A component's own mode or precision sets aside both of the topology's. */
static void read_aims(Reading *reading, Wishes *wishes)
{
    wishes->is_own = own_value(reading, "mode") != NULL || own_value(reading, "precision") != NULL;
    json_object *(*find)(const Reading *, const char *) = wishes->is_own ? own_value : value_of;
    wishes->mode = (Mode)(1 + read_choice(reading, "mode", find(reading, "mode"), mode_names + 1));
    int precision = read_choice(reading, "precision", find(reading, "precision"), precision_names);
    wishes->has_precision = precision >= 0;
    wishes->precision = (Precision)MAX(precision, 0);
}

static void read_memory(Reading *reading, Wishes *wishes)
{
    static const char *const names[] = {"none", "snapshot", NULL};
    const Component *component = reading->component;
    int state = read_choice(reading, "state", value_of(reading, "state"), names);
    bool has_own_state = own_value(reading, "state") != NULL && own_value(reading, "history.secs") == NULL;
    wishes->history_ms =
        component->is_spout || has_own_state ? 0 : 1000 * read_positive(reading, "history.secs");
    wishes->memory = wishes->history_ms > 0               ? MEMORY_HISTORY
                     : state == 1                         ? MEMORY_SNAPSHOT
                     : state == 0 && !component->is_spout ? MEMORY_NONE
                                                          : MEMORY_UNKNOWN;
}

bool wishes_read(const Component *component, json_object *conf, Wishes *wishes, GError **error)
{
    Reading reading = {component, conf, NULL};
    g_auto(GStrv) remote = conf_strings(conf, PROTECTION_REMOTE_KEY);
    *wishes = (Wishes){
        .is_deterministic = read_flag(&reading, "deterministic"),
        .is_durable =
            (component->is_spout || own_value(&reading, "durable") != NULL) && read_flag(&reading, "durable"),
        .is_remote = g_strv_contains((const char *const *)remote, component->id),
        .deadline_ms = read_positive(&reading, "deadline.millis"),
        .interval_ms = read_positive(&reading, "interval.millis"),
    };
    read_aims(&reading, wishes);
    read_memory(&reading, wishes);
    if (reading.error != NULL)
        g_propagate_error(error, reading.error);
    return reading.error == NULL;
}
