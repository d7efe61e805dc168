#include "base/gist.h"

#include <glib.h>
#include <stdbool.h>

#define LONGEST_GIST 300
#define KEPT_END 100
#define CAUSED_BY "Caused by: "

static bool names_a_fault(const char *line)
{
    return !g_ascii_isspace(line[0]) && (strstr(line, "Error") != NULL || strstr(line, "Exception") != NULL);
}

static const char *choose_line(GStrv lines, bool is_java)
{
    const char *cause = NULL, *fault = NULL, *last = "";
    for (GStrv line = lines; *line != NULL; line++) {
        if (*g_strchomp(*line) != '\0')
            last = *line;
        if (names_a_fault(*line))
            fault = *line;
        if (g_str_has_prefix(*line, CAUSED_BY))
            cause = *line + strlen(CAUSED_BY);
    }
    if (is_java)
        return cause != NULL ? cause : lines[0];
    return fault != NULL ? fault : last;
}

char *gist_of(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);
    const char *line = choose_line(lines, strstr(valid, "\n\tat ") != NULL);
    long length = g_utf8_strlen(line, -1);
    if (length <= LONGEST_GIST)
        return g_strstrip(g_strdup(line));
    /* The end is where a remedy stands. */
    g_autofree char *start = g_utf8_substring(line, 0, LONGEST_GIST - KEPT_END - (long)strlen("..."));
    return g_strstrip(g_strconcat(start, "...", g_utf8_offset_to_pointer(line, length - KEPT_END), NULL));
}
