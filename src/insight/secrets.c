#include "insight/secrets.h"

#include "base/settings.h"

/* A `key=value`, as in JVM options, JAAS entries and query strings, or a URL up to its password. The value is
 * only looked ahead at, since that of an innocent key may hold another pair. */
#define PAIR "(?<![\\w.-])([\\w.-]+)=(?=(\"[^\"]*\"|'[^']*'|[^\\s&;]+))"
#define URL_PASSWORD "(://[^/:@\\s]*):(?=([^/\\s]+)@)"

static json_object *masked_text(const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new("(?|" PAIR "|" URL_PASSWORD ")", G_REGEX_RAW, 0, NULL);
    g_autoptr(GString) masked = g_string_new(NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int copied = 0;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *lead = g_match_info_fetch(match, 1);
        int start, end;
        g_match_info_fetch_pos(match, 2, &start, &end);
        if (start >= copied && (lead[0] == ':' || settings_is_secret(lead))) {
            g_string_append(g_string_append_len(masked, text + copied, start - copied), SECRETS_MASK);
            copied = end;
        }
    }
    return json_object_new_string(g_string_append(masked, text + copied)->str);
}

static bool is_blank(json_object *value)
{
    return value == NULL || json_object_is_type(value, json_type_boolean) ||
           (json_object_is_type(value, json_type_string) && json_object_get_string_len(value) == 0);
}

json_object *secrets_masked(const char *key, json_object *value)
{
    if (settings_is_secret(key) && !is_blank(value))
        return json_object_new_string(SECRETS_MASK);
    if (json_object_is_type(value, json_type_string))
        return masked_text(json_object_get_string(value));
    if (json_object_is_type(value, json_type_array)) {
        json_object *list = json_object_new_array();
        for (size_t i = 0; i < json_object_array_length(value); i++)
            json_object_array_add(list, secrets_masked("", json_object_array_get_idx(value, i)));
        return list;
    }
    if (!json_object_is_type(value, json_type_object))
        return conf_copy(value);
    json_object *map = json_object_new_object();
    json_object_iter entry;
    json_object_object_foreachC (value, entry)
        json_object_object_add(map, entry.key, secrets_masked(entry.key, entry.val));
    return map;
}
