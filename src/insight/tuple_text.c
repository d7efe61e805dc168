#include "insight/tuple_text.h"

#include "insight/present.h"
#include "insight/table.h"

static const char *skip_string(const char *quote)
{
    const char *next = quote + 1;
    while (*next != '\0' && *next != '"')
        next += next[0] == '\\' && next[1] != '\0' ? 2 : 1;
    return *next != '\0' ? next + 1 : next;
}

/* Takes an element of a JSON list, and the comma or bracket after it. It stays text, because json-c would
 * round large integers. NaN, which is not JSON, becomes a string. */
static char *take_element(const char **cursor)
{
    GString *element = g_string_new(NULL);
    const char *next = *cursor;
    for (int depth = 0; *next != '\0' && (depth > 0 || (*next != ',' && *next != ']'));) {
        depth += (*next == '[' || *next == '{') - (*next == ']' || *next == '}');
        bool is_nan = strncmp(next, "NaN", 3) == 0;
        const char *end = *next == '"' ? skip_string(next) : next + (is_nan ? 3 : 1);
        if (is_nan)
            g_string_append(element, "\"NaN\"");
        else
            g_string_append_len(element, next, end - next);
        next = end;
    }
    *cursor = *next != '\0' ? next + 1 : next;
    return g_string_free(element, false);
}

/* The values by field, as objects that print as their own text. One beyond the fields goes by its index. */
static json_object *name_values(json_object *tuple)
{
    g_auto(GStrv) fields = conf_strings(tuple, "fields");
    unsigned n_fields = g_strv_length(fields);
    json_object *values = json_object_new_object();
    const char *cursor = conf_string(tuple, "values", "");
    cursor += *cursor == '[';
    for (unsigned i = 0; *cursor != '\0' && *cursor != ']'; i++) {
        g_autofree char *element = take_element(&cursor);
        g_autofree char *field = i < n_fields ? g_strdup(fields[i]) : g_strdup_printf("%u", i);
        json_object *value = json_object_new_object();
        json_object_set_serializer(value, json_object_userdata_to_json_string, strdup(element),
                                   json_object_free_userdata);
        json_object_object_add(values, field, value);
    }
    return values;
}

void tuple_text_append(GString *lines, json_object *tuple)
{
    int64_t time_ms = conf_count(tuple, "time_ms");
    g_autofree char *time = present_time(time_ms / 1000);
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s.%03d %s:%d %s -> %s", time, (int)(time_ms % 1000),
                    conf_string(tuple, "component", ""), conf_int(tuple, "task", 0),
                    conf_string(tuple, "stream", ""), conf_text(json_object_object_get(tuple, "targets")));
    g_autoptr(json_object) values = name_values(tuple);
    json_object_iter entry;
    json_object_object_foreachC (values, entry)
        g_string_append_printf(line, " %s=%s", entry.key, conf_text(entry.val));
    g_autofree char *safe = table_printable(line->str);
    g_string_append_c(g_string_append(lines, safe), '\n');
}

void tuple_text_append_json(GString *lines, json_object *tuple, bool after_gap)
{
    g_autoptr(json_object) object = conf_copy(tuple);
    json_object_object_del(object, "fields");
    json_object_object_add(object, "values", name_values(tuple));
    json_object_object_add(object, "after_gap", json_object_new_boolean(after_gap));
    present_append_json(lines, object);
}

json_object *tuple_text_values(json_object *tuple)
{
    g_autoptr(json_object) values = name_values(tuple);
    json_object *list = json_object_new_array();
    json_object_iter entry;
    json_object_object_foreachC (values, entry) {
        json_object *value = json_object_new_object();
        conf_set_string(value, "field", entry.key);
        conf_set_string(value, "text", conf_text(entry.val));
        json_object_array_add(list, value);
    }
    return list;
}
