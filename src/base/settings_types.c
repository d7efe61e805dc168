#include "base/settings_types.h"

const char *setting_type_describe(SettingType type)
{
    static const char *const expectations[] = {
        [ANY] = "any value",
        [BOOLEAN] = "true or false",
        [INTEGER] = "a whole number",
        [COUNT] = "a whole number, 0 or more",
        [POSITIVE] = "a whole number, 1 or more",
        [PORT] = "a port from 1 to 65535",
        [PORTS] = "a list of different ports from 1 to 65535",
        [NUMBER] = "a number, 0 or more",
        [WEIGHT] = "a number from 0.01 to 1000",
        [STRING] = "a string",
        [TEXT] = "a string that is not empty",
        [TEXTS] = "a string or a list of strings",
        [NAMES] = "a list of names, such as [a, b]",
        [LIST] = "a list of maps",
        [MAP] = "a map",
        [ENVIRONMENT] = "a map from variable names to strings",
        [REGISTRATIONS] = "a list of class names, or of maps from class name to serializer",
    };
    return expectations[type];
}

static bool is_text(json_object *value)
{
    return json_object_is_type(value, json_type_string);
}

/* "a, b" is a list without its brackets, not one name. */
static bool is_name(json_object *value)
{
    return is_text(value) && strchr(json_object_get_string(value), ',') == NULL;
}

static bool is_map(json_object *value)
{
    return json_object_is_type(value, json_type_object);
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
    if (!is_map(value))
        return is_text(value);
    json_object_iter entry;
    json_object_object_foreachC (value, entry)
        if (entry.val != NULL && !is_text(entry.val))
            return false;
    return true;
}

static bool is_environment(json_object *value)
{
    if (!is_map(value))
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

static json_object *as_number(json_object *value)
{
    double number;
    if (!conf_as_number(value, &number) || number < 0)
        return NULL;
    if (!is_text(value))
        return json_object_get(value);
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return json_tokener_parse(g_ascii_formatd(text, sizeof text, "%.15g", number));
}

static json_object *as_boolean(json_object *value)
{
    bool boolean;
    return conf_as_boolean(value, &boolean) ? json_object_new_boolean(boolean) : NULL;
}

static json_object *as_weight(json_object *value)
{
    double weight;
    return conf_as_number(value, &weight) && weight >= 0.01 && weight <= 1000 ? as_number(value) : NULL;
}

static json_object *as_list_of(json_object *value, bool (*fits)(json_object *item))
{
    g_autoptr(json_object) list = conf_as_list(value);
    return value != NULL && is_list_of(list, fits) ? g_steal_pointer(&list) : NULL;
}

static json_object *as_ports(json_object *value)
{
    if (value == NULL)
        return NULL;
    g_autoptr(json_object) list = conf_as_list(value);
    g_autoptr(json_object) ports = json_object_new_array();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < json_object_array_length(list); i++) {
        g_autoptr(json_object) port = as_integer(json_object_array_get_idx(list, i), 1, UINT16_MAX);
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

json_object *setting_type_read(SettingType type, json_object *value)
{
    switch (type) {
    case BOOLEAN:
        return as_boolean(value);
    case INTEGER:
        return as_integer(value, INT_MIN, INT_MAX);
    case COUNT:
        return as_integer(value, 0, INT_MAX);
    case POSITIVE:
        return as_integer(value, 1, INT_MAX);
    case PORT:
        return as_integer(value, 1, UINT16_MAX);
    case PORTS:
        return as_ports(value);
    case NUMBER:
        return as_number(value);
    case WEIGHT:
        return as_weight(value);
    case STRING:
        return as_is_if(value, is_text(value));
    case TEXT:
        return as_is_if(value, is_text(value) && json_object_get_string(value)[0] != '\0');
    case TEXTS:
        return as_is_if(value, is_text(value) || is_list_of(value, is_text));
    case NAMES:
        return as_list_of(value, is_name);
    case LIST:
        return as_list_of(value, is_map);
    case MAP:
        return as_is_if(value, is_map(value));
    case ENVIRONMENT:
        return as_is_if(value, is_environment(value));
    case REGISTRATIONS:
        return as_is_if(value, is_list_of(value, is_registration) || is_registration(value));
    case ANY:
        return json_object_get(value);
    }
    g_assert_not_reached();
}
