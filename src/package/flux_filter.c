#include "package/flux_filter.h"

#include "base/suggest.h"

#include <stdint.h>

#define BLANKS " \t\f"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define ENV_PREFIX "ENV-"

/* ---- Properties ---- */

/* The UTF-16 unit that a \uXXXX at `text` spells, or -1. */
static int escaped_unit(const char *text)
{
    if (!g_str_has_prefix(text, "\\u") || strspn(text + 2, "0123456789abcdefABCDEF") < 4)
        return -1;
    int unit = 0;
    for (int i = 2; i < 6; i++)
        unit = unit * 16 + g_ascii_xdigit_value(text[i]);
    return unit;
}

/* Appends what the escape at `text` stands for, and returns what follows it. */
static const char *read_escape(const char *text, GString *out)
{
    int unit = escaped_unit(text);
    if (unit >= 0) {
        int low = unit >> 10 == 0xd800 >> 10 ? escaped_unit(text + 6) : -1;
        bool is_pair = low >= 0xdc00 && low <= 0xdfff;
        g_string_append_unichar(
            out, (gunichar)(is_pair ? 0x10000 + ((unit - 0xd800) << 10) + low - 0xdc00 : unit));
        return text + (is_pair ? 12 : 6);
    }
    if (text[1] == '\0')
        return text + 1;
    if (text[1] == '\n')
        return text + 2 + strspn(text + 2, BLANKS);
    static const char letters[] = "tnrf", controls[] = "\t\n\r\f";
    const char *letter = strchr(letters, text[1]);
    g_string_append_c(out, letter != NULL ? controls[letter - letters] : text[1]);
    return text + 2;
}

static char *read_until(const char **text, const char *stops)
{
    GString *out = g_string_new(NULL);
    while (**text != '\0' && strchr(stops, **text) == NULL) {
        if (**text == '\\')
            *text = read_escape(*text, out);
        else
            g_string_append_c(out, *(*text)++);
    }
    return g_string_free(out, false);
}

GHashTable *flux_filter_parse_properties(const char *text, size_t length)
{
    g_autofree char *utf8 = g_utf8_validate_len(text, length, NULL)
                                ? g_strndup(text, length)
                                : g_convert(text, (gssize)length, "UTF-8", "ISO-8859-1", NULL, NULL, NULL);
    g_autoptr(GString) lines = g_string_new(utf8);
    g_string_replace(lines, "\r\n", "\n", 0);
    g_strdelimit(lines->str, "\r", '\n');

    GHashTable *properties = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    const char *next =
        lines->str + (g_str_has_prefix(lines->str, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    while (*(next += strspn(next, BLANKS "\n")) != '\0') {
        if (*next == '#' || *next == '!') {
            next += strcspn(next, "\n");
            continue;
        }
        char *name = read_until(&next, BLANKS "\n=:");
        next += strspn(next, BLANKS);
        next += *next == '=' || *next == ':';
        next += strspn(next, BLANKS);
        g_hash_table_insert(properties, name, read_until(&next, "\n"));
    }
    return properties;
}

/* ---- Substitution ---- */

static char *without_ends(char *text, const char *openers, const char *closers)
{
    size_t length = strlen(g_strstrip(text));
    if (length < 2 || strchr(openers, text[0]) == NULL || strchr(closers, text[length - 1]) == NULL)
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

/* For NAME[INDEX], where the property reads ["a", "b"]. */
static char *look_up_item(GHashTable *properties, const char *variable)
{
    g_auto(GStrv) parts = g_regex_split_simple("^(.+)\\[(\\d{1,9})]$", variable, G_REGEX_RAW, 0);
    g_autofree char *list =
        g_strv_length(parts) > 2 ? g_strdup(g_hash_table_lookup(properties, parts[1])) : NULL;
    if (list == NULL)
        return NULL;
    g_auto(GStrv) items = g_strsplit(without_ends(list, "[", "]"), ",", -1);
    uint64_t index = g_ascii_strtoull(parts[2], NULL, 10);
    return index < g_strv_length(items) ? g_strdup(without_ends(items[index], "\"'", "\"'")) : NULL;
}

static char *look_up(const FluxFilter *filter, const char *variable)
{
    if (filter->from_environment && g_str_has_prefix(variable, ENV_PREFIX))
        return g_strdup(g_getenv(variable + strlen(ENV_PREFIX)));
    if (filter->properties == NULL)
        return NULL;
    const char *value = g_hash_table_lookup(filter->properties, variable);
    return value != NULL ? g_strdup(value) : look_up_item(filter->properties, variable);
}

static char *remedy(const FluxFilter *filter, const char *variable)
{
    if (g_str_has_prefix(variable, ENV_PREFIX))
        return g_strdup(filter->from_environment ? "set the variable" : "pass --env-filter");
    if (filter->properties == NULL)
        return g_strdup("pass a properties file with --filter");
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(filter->properties, NULL);
    g_autofree char *suggestion = suggest_phrase(variable, names);
    return g_strconcat("define it in the properties file", suggestion, NULL);
}

GString *flux_filter_apply(const FluxFilter *filter, const char *file, const GString *text,
                           Problems *problems)
{
    GString *result = g_string_sized_new(text->len);
    unsigned line = 1;
    bool in_comment = false; /* a guess, which only spares a warning */
    for (size_t i = 0; i < text->len; i++) {
        const char *next = text->str + i;
        line += *next == '\n';
        in_comment = *next != '\n' && (in_comment || (*next == '#' && (i == 0 || g_ascii_isspace(next[-1]))));

        size_t length = next[0] == '$' && next[1] == '{' ? strcspn(next + 2, "{}\n") : 0;
        g_autofree char *variable =
            length > 0 && next[2 + length] == '}' ? g_strndup(next + 2, length) : NULL;
        g_autofree char *value = variable != NULL ? look_up(filter, variable) : NULL;
        if (value != NULL) {
            g_string_append(result, value);
            i += length + 2;
            continue;
        }
        g_string_append_c(result, *next);
        if (variable != NULL && !in_comment) {
            g_autofree char *place = g_strdup_printf("%s:%u", file, line);
            g_autofree char *advice = remedy(filter, variable);
            problems_warn(problems, place, "${%s} has no value and stays as it is: %s", variable, advice);
        }
    }
    return result;
}
