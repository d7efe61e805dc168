#include "base/settings_table.h"

#include "base/error.h"

typedef enum {
    ANY,
    SECURITY, /* any value will do in a topology, but a daemon refuses one that turns the feature on */
    BOOLEAN,
    COUNT,
    POSITIVE,
    PORT,
    NUMBER,
    TEXT,
    TEXTS,
    LIST,
    PORTS,
    ENVIRONMENT,
    REGISTRATIONS,
} SettingType;

static const char *const expectations[] = {
    [BOOLEAN] = "true or false",
    [COUNT] = "a whole number, 0 or more",
    [POSITIVE] = "a whole number, 1 or more",
    [PORT] = "a port from 1 to 65535",
    [NUMBER] = "a number, 0 or more",
    [TEXT] = "a string that is not empty",
    [TEXTS] = "a string or a list of strings",
    [LIST] = "a list",
    [PORTS] = "a list of different ports from 1 to 65535",
    [ENVIRONMENT] = "a map from variable names to strings",
    [REGISTRATIONS] = "a list of class names, or of maps from class name to serializer",
};

typedef struct {
    const char *key;
    SettingType type;
    const char *default_json;
} Setting;

#define HONOURED(key, type, default_json, meaning) {key, type, default_json},

static const Setting table[] = {
#include "base/settings.def"
#include "base/settings_storm.def"
};

static const Setting *find(const char *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (g_str_equal(table[i].key, key))
            return &table[i];
    return NULL;
}

json_object *settings_table_defaults(void)
{
    json_object *defaults = json_object_new_object();
    for (size_t i = 0; i < G_N_ELEMENTS(table); i++) {
        if (table[i].default_json != NULL)
            json_object_object_add(defaults, table[i].key, json_tokener_parse(table[i].default_json));
    }
    return defaults;
}

static bool is_text(json_object *value)
{
    return json_object_is_type(value, json_type_string);
}

static bool is_list_of(json_object *value, bool (*fits)(json_object *item))
{
    if (!json_object_is_type(value, json_type_array))
        return false;
    for (size_t i = 0; i < json_object_array_length(value); i++)
        if (!fits(json_object_array_get_idx(value, i)))
            return false;
    return true;
}

static bool is_registration(json_object *value)
{
    if (!json_object_is_type(value, json_type_object))
        return is_text(value);
    json_object_iter entry;
    json_object_object_foreachC (value, entry)
        if (entry.val != NULL && !is_text(entry.val))
            return false;
    return true;
}

static bool is_environment(json_object *value)
{
    if (!json_object_is_type(value, json_type_object))
        return false;
    json_object_iter entry;
    json_object_object_foreachC (value, entry)
        if (entry.key[0] == '\0' || strchr(entry.key, '=') != NULL || !is_text(entry.val))
            return false;
    return true;
}

/* The as_* functions return the value in its proper form, for the caller to own, or NULL if it has none. */

static json_object *as_integer(json_object *value, int64_t least, int64_t most)
{
    int64_t integer;
    return conf_as_integer(value, &integer) && integer >= least && integer <= most
               ? json_object_new_int64(integer)
               : NULL;
}

static json_object *as_boolean(json_object *value)
{
    const char *text = is_text(value) ? json_object_get_string(value) : conf_text(value);
    bool is_true = g_str_equal(text, "true");
    return is_true || g_str_equal(text, "false") ? json_object_new_boolean(is_true) : NULL;
}

static json_object *as_ports(json_object *value)
{
    if (!json_object_is_type(value, json_type_array))
        return NULL;
    g_autoptr(json_object) ports = json_object_new_array();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < json_object_array_length(value); i++) {
        g_autoptr(json_object) port = as_integer(json_object_array_get_idx(value, i), 1, UINT16_MAX);
        if (port == NULL || !g_hash_table_add(seen, GINT_TO_POINTER(json_object_get_int(port))))
            return NULL;
        json_object_array_add(ports, g_steal_pointer(&port));
    }
    return g_steal_pointer(&ports);
}

static json_object *as_is_if(json_object *value, bool fits)
{
    return fits ? json_object_get(value) : NULL;
}

static json_object *as_type(json_object *value, SettingType type)
{
    json_type kind = json_object_get_type(value);
    switch (type) {
    case BOOLEAN:
        return as_boolean(value);
    case COUNT:
        return as_integer(value, 0, INT_MAX);
    case POSITIVE:
        return as_integer(value, 1, INT_MAX);
    case PORT:
        return as_integer(value, 1, UINT16_MAX);
    case PORTS:
        return as_ports(value);
    case NUMBER:
        return as_is_if(value, (kind == json_type_int || kind == json_type_double) &&
                                   json_object_get_double(value) >= 0);
    case TEXT:
        return as_is_if(value, is_text(value) && json_object_get_string(value)[0] != '\0');
    case TEXTS:
        return as_is_if(value, is_text(value) || is_list_of(value, is_text));
    case LIST:
        return as_is_if(value, kind == json_type_array);
    case ENVIRONMENT:
        return as_is_if(value, is_environment(value));
    case REGISTRATIONS:
        return as_is_if(value, is_list_of(value, is_registration) || is_registration(value));
    case ANY:
    case SECURITY:
        break;
    }
    g_assert_not_reached();
}

/* Options and search paths can be empty, and Storm takes null for that. */
static bool may_be_null(const Setting *setting)
{
    return setting->type == TEXTS || setting->default_json == NULL ||
           g_str_equal(setting->default_json, "null");
}

bool settings_table_check(json_object *conf, const char *key, GError **error)
{
    const Setting *setting = find(key);
    if (setting == NULL || setting->type == ANY || setting->type == SECURITY)
        return true;
    json_object *value = json_object_object_get(conf, key);
    if (value == NULL && may_be_null(setting))
        return true;

    json_object *proper = as_type(value, setting->type);
    if (proper == NULL) {
        g_autofree char *shown =
            g_utf8_substring(conf_text(value), 0, MIN(g_utf8_strlen(conf_text(value), -1), 80));
        return error_set(error, ERROR_INVALID, "%s must be %s, not %s", key, expectations[setting->type],
                         shown);
    }
    json_object_object_add(conf, key, proper);
    return true;
}

bool settings_table_asks_for_security(const char *key, json_object *value)
{
    static const char *const ways_to_say_no[] = {
        "",
        "false",
        "0",
        "-1",
        "NONE",
        "org.apache.storm.security.auth.SimpleTransportPlugin",
        "org.apache.storm.security.auth.authorizer.NoopAuthorizer",
        NULL,
    };
    const Setting *setting = find(key);
    return setting != NULL && setting->type == SECURITY && value != NULL &&
           !g_strv_contains(ways_to_say_no, json_object_get_string(value));
}
