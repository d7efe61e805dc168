#include "base/conf.h"

#include "base/error.h"

#include <math.h>

#define MAX_DEPTH 128

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free)

json_object *conf_parse(const char *text, GError **error)
{
    if (!g_utf8_validate(text, -1, NULL)) {
        error_set(error, ERROR_INVALID, "it is not UTF-8");
        return NULL;
    }
    g_autoptr(json_tokener) tokener = json_tokener_new_ex(MAX_DEPTH);
    g_autoptr(json_object) conf = json_tokener_parse_ex(tokener, text, -1);
    enum json_tokener_error outcome = json_tokener_get_error(tokener);
    size_t end = json_tokener_get_parse_end(tokener);

    if (outcome != json_tokener_success)
        error_set(error, ERROR_INVALID, "%s at byte %zu", json_tokener_error_desc(outcome), end);
    else if (!json_object_is_type(conf, json_type_object))
        error_set(error, ERROR_INVALID, "it is not a JSON object");
    else if (end < strlen(text))
        error_set(error, ERROR_INVALID, "text follows the object at byte %zu", end);
    else
        return g_steal_pointer(&conf);
    return NULL;
}

const char *conf_text(json_object *value)
{
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
}

/* json-c cannot copy the places that maps and lists from YAML carry. 2 tells it not to try. */
static int copy_node(json_object *from, json_object *parent, const char *key, size_t index, json_object **to)
{
    int outcome = json_c_shallow_copy_default(from, parent, key, index, to);
    return outcome < 0 || json_object_is_type(from, json_type_double) ? outcome : 2;
}

json_object *conf_copy(json_object *value)
{
    json_object *copy = NULL;
    if (value != NULL && json_object_deep_copy(value, &copy, copy_node) != 0)
        g_error("out of memory while copying a configuration");
    return copy;
}

void conf_overlay(json_object *conf, json_object *top)
{
    json_object_iter entry;
    json_object_object_foreachC (top, entry)
        json_object_object_add(conf, entry.key, conf_copy(entry.val));
}

bool conf_as_integer(json_object *value, int64_t *integer)
{
    switch (json_object_get_type(value)) {
    case json_type_int:
        *integer = json_object_get_int64(value);
        return true;
    case json_type_double:
        *integer = json_object_get_int64(value);
        return isfinite(json_object_get_double(value)) && (double)*integer == json_object_get_double(value);
    case json_type_string:
        return g_ascii_string_to_signed(json_object_get_string(value), 10, INT64_MIN, INT64_MAX, integer,
                                        NULL);
    default:
        return false;
    }
}

bool conf_as_number(json_object *value, double *number)
{
    if (json_object_is_type(value, json_type_string)) {
        const char *text = json_object_get_string(value);
        char *end;
        *number = g_ascii_strtod(text, &end);
        return end != text && text[strspn(text, "0123456789+-.eE")] == '\0' && *end == '\0' &&
               isfinite(*number);
    }
    *number = json_object_get_double(value);
    return (json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double)) &&
           isfinite(*number);
}

bool conf_as_boolean(json_object *value, bool *boolean)
{
    static const char *const spellings[] = {"false", "true", "no", "yes", "off", "on"};
    *boolean = json_object_get_boolean(value);
    if (!json_object_is_type(value, json_type_string))
        return json_object_is_type(value, json_type_boolean);
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        if (g_ascii_strcasecmp(json_object_get_string(value), spellings[i]) == 0) {
            *boolean = i % 2 == 1;
            return true;
        }
    }
    return false;
}

size_t conf_length(json_object *value)
{
    return json_object_is_type(value, json_type_array) ? json_object_array_length(value) : 0;
}

json_object *conf_as_list(json_object *value)
{
    if (json_object_is_type(value, json_type_array))
        return json_object_get(value);
    json_object *list = json_object_new_array();
    if (value != NULL)
        json_object_array_add(list, json_object_get(value));
    return list;
}

int conf_int(json_object *conf, const char *key, int fallback)
{
    int64_t integer;
    if (!conf_as_integer(json_object_object_get(conf, key), &integer))
        return fallback;
    return (int)CLAMP(integer, INT_MIN, INT_MAX);
}

int64_t conf_count(json_object *conf, const char *key)
{
    return json_object_get_int64(json_object_object_get(conf, key));
}

bool conf_bool(json_object *conf, const char *key, bool fallback)
{
    json_object *value = json_object_object_get(conf, key);
    return json_object_is_type(value, json_type_boolean) ? json_object_get_boolean(value) : fallback;
}

const char *conf_string(json_object *conf, const char *key, const char *fallback)
{
    json_object *value = json_object_object_get(conf, key);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : fallback;
}

GStrv conf_strings(json_object *conf, const char *key)
{
    g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
    json_object *value = json_object_object_get(conf, key);
    bool is_list = json_object_is_type(value, json_type_array);
    for (size_t i = 0; i < (is_list ? json_object_array_length(value) : 1); i++) {
        json_object *item = is_list ? json_object_array_get_idx(value, i) : value;
        if (json_object_is_type(item, json_type_string))
            g_strv_builder_add(strings, json_object_get_string(item));
    }
    return g_strv_builder_end(strings);
}

void conf_set_bool(json_object *conf, const char *key, bool value)
{
    json_object_object_add(conf, key, json_object_new_boolean(value));
}

void conf_set_int(json_object *conf, const char *key, int64_t value)
{
    json_object_object_add(conf, key, json_object_new_int64(value));
}

void conf_set_string(json_object *conf, const char *key, const char *value)
{
    json_object_object_add(conf, key, json_object_new_string(value));
}

void conf_add_number(json_object *object, const char *key, double amount)
{
    double sum = json_object_get_double(json_object_object_get(object, key)) + amount;
    if (!isfinite(sum))
        return;
    bool is_whole = fabs(sum) < 0x1p53 && sum == (double)(int64_t)sum;
    json_object_object_add(object, key,
                           is_whole ? json_object_new_int64((int64_t)sum) : json_object_new_double(sum));
}
