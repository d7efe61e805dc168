#include "base/yaml_text.h"

#include "base/error.h"

#include <yaml.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

/* Without a byte order mark, the zero half of the first character gives UTF-16 away. */
static const char *wide_encoding(const char *bytes, size_t length)
{
    if (length < 2)
        return NULL;
    if (memcmp(bytes, "\xff\xfe", 2) == 0 || (bytes[0] != '\0' && bytes[1] == '\0'))
        return "UTF-16LE";
    if (memcmp(bytes, "\xfe\xff", 2) == 0 || (bytes[0] == '\0' && bytes[1] != '\0'))
        return "UTF-16BE";
    return NULL;
}

/* NULL if it is not text. Bytes that are not UTF-8 are left for the caller to place. */
static GString *decode(const char *bytes, size_t length)
{
    const char *encoding = wide_encoding(bytes, length);
    g_autofree char *converted = NULL;
    if (encoding != NULL) {
        converted = g_convert(bytes, (gssize)length, "UTF-8", encoding, NULL, &length, NULL);
        bytes = converted;
    }
    if (bytes == NULL || memchr(bytes, '\0', length) != NULL)
        return NULL;
    return g_string_new_len(bytes, (gssize)length);
}

static GStrv split_lines(const char *text)
{
    g_autoptr(GString) plain = g_string_sized_new(strlen(text));
    for (const char *next = text; *next != '\0'; next++)
        if (next[0] != '\r' || next[1] != '\n')
            g_string_append_c(plain, *next == '\r' ? '\n' : *next);
    /* DOS ended files with Ctrl-Z. */
    if (g_str_has_suffix(plain->str, "\x1a"))
        g_string_truncate(plain, plain->len - 1);
    return g_strsplit(plain->str, "\n", -1);
}

static bool says_nothing(const char *line)
{
    char first = line[strspn(line, " \t")];
    return first == '\0' || first == '#';
}

/* Replaces the `length` bytes at `start` with `filler` spaces, which must be fewer. */
static void shrink(char *start, size_t length, size_t filler)
{
    memset(start, ' ', filler);
    memmove(start + filler, start + length, strlen(start + length) + 1);
}

/* Text from a web page has them in its indentation, and after a dash or a key. */
static void replace_no_break_spaces(char *line)
{
    char *next = line + strspn(line, " \t-");
    for (; g_str_has_prefix(next, NO_BREAK_SPACE); next += strspn(next, " \t-"))
        shrink(next, strlen(NO_BREAK_SPACE), 1);
    next += strcspn(next, ":\"'");
    if (*next == ':')
        for (next += 1 + strspn(next + 1, " "); g_str_has_prefix(next, NO_BREAK_SPACE);
             next += strspn(next, " "))
            shrink(next, strlen(NO_BREAK_SPACE), 1);
}

/* Files that were joined have a byte order mark in the middle, and a comment may be in any encoding. */
static bool clean_line(const char *name, size_t number, char *line, GError **error)
{
    if (g_str_has_prefix(line, BYTE_ORDER_MARK))
        shrink(line, strlen(BYTE_ORDER_MARK), 0);
    replace_no_break_spaces(line);
    if (g_utf8_validate(line, -1, NULL))
        return true;
    if (!says_nothing(line))
        return error_set(error, ERROR_INVALID, "%s:%zu: the line is not UTF-8: save the file as that", name,
                         number);
    line[strspn(line, " \t") + 1] = '\0';
    return true;
}

static bool stumbles_on_a_tab(const char *text)
{
    yaml_parser_t scanner;
    if (strchr(text, '\t') == NULL || !yaml_parser_initialize(&scanner))
        return false;
    yaml_parser_set_input_string(&scanner, (const unsigned char *)text, strlen(text));
    yaml_token_t token;
    while (yaml_parser_scan(&scanner, &token) && token.type != YAML_NO_TOKEN)
        yaml_token_delete(&token);
    bool stumbles = scanner.error == YAML_SCANNER_ERROR &&
                    *g_utf8_offset_to_pointer(text, (glong)scanner.problem_mark.index) == '\t';
    yaml_parser_delete(&scanner);
    return stumbles;
}

/* A tab becomes two spaces, which line up with what follows "- ", or after a dash one. */
static void append_without_tabs(GString *text, const char *line)
{
    size_t lead = strspn(line, " \t-");
    for (size_t i = 0; i < lead; i++) {
        if (line[i] != '\t')
            g_string_append_c(text, line[i]);
        else
            g_string_append(text, i > 0 && line[i - 1] == '-' ? " " : "  ");
    }
    g_string_append(text, line + lead);
}

/* Where other lines are indented with spaces, a tab's meaning depends on the editor's tab stops. */
static char *join_without_tabs(const char *name, GStrv lines, GError **error)
{
    bool uses_spaces = false;
    for (GStrv line = lines; *line != NULL; line++)
        uses_spaces = uses_spaces || (**line == ' ' && !says_nothing(*line));

    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; lines[i] != NULL; i++) {
        if (uses_spaces && !says_nothing(lines[i]) && lines[i][strspn(lines[i], " ")] == '\t') {
            error_set(error, ERROR_INVALID, "%s:%zu: the indentation mixes tabs and spaces: use only spaces",
                      name, i + 1);
            return NULL;
        }
        append_without_tabs(text, lines[i]);
        if (lines[i + 1] != NULL)
            g_string_append_c(text, '\n');
    }
    return g_string_free(g_steal_pointer(&text), false);
}

char *yaml_text_clean(const char *name, const char *bytes, size_t length, GError **error)
{
    g_autoptr(GString) decoded = decode(bytes, length);
    if (decoded == NULL) {
        error_set(error, ERROR_INVALID, "%s:1: this is not text: save it as UTF-8", name);
        return NULL;
    }
    g_auto(GStrv) lines = split_lines(decoded->str);
    for (size_t i = 0; lines[i] != NULL; i++)
        if (!clean_line(name, i + 1, lines[i], error))
            return NULL;
    g_autofree char *text = g_strjoinv("\n", lines);
    return stumbles_on_a_tab(text) ? join_without_tabs(name, lines, error) : g_steal_pointer(&text);
}
