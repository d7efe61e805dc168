#include "insight/log_text.h"

#include "insight/present.h"

#include <time.h>

#define LONGEST_HELD ((size_t)1024 * 1024) /* a longer line or entry goes out in pieces */
#define INDENT "    "
#define HEADING "^([0-9-]{10} [0-9:.]+) \\[([A-Z]+)\\] (?|(%s):(-?[0-9]+): |(%s): )"

enum {
    TIME = 1,
    LEVEL,
    SOURCE,
    TASK
}; /* its groups */

struct LogText {
    GRegex *heading;
    char *host;
    int port;
    int utc_offset_secs;
    int64_t time_ms; /* of the latest entry */
    bool is_filtered;
    bool as_json;
    bool is_wanted; /* the latest entry, which an indented line continues */
    GString *entry; /* its lines so far, if it is */
    GString *line;  /* without its end */
};

LogText *log_text_new(const char *component, bool as_json, const LogOrigin *origin)
{
    /* An unknown source ends at the first colon that a space follows. */
    g_autofree char *source =
        component != NULL ? g_regex_escape_string(component, -1) : g_strdup("(?:(?!: ).)+?");
    g_autofree char *pattern = g_strdup_printf(HEADING, source, source);
    LogText *log = g_new(LogText, 1);
    *log = (LogText){
        .heading = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL),
        .host = g_strdup(origin->host),
        .port = origin->port,
        .utc_offset_secs = origin->utc_offset_secs,
        .is_filtered = component != NULL,
        .as_json = as_json,
        .is_wanted = component == NULL,
        .entry = g_string_new(NULL),
        .line = g_string_new(NULL),
    };
    return log;
}

void log_text_free(LogText *log)
{
    g_regex_unref(log->heading);
    g_string_free(log->entry, true);
    g_string_free(log->line, true);
    g_free(log->host);
    g_free(log);
}

static bool continues(const char *line)
{
    return *line == ' ' || *line == '\t';
}

static bool is_wanted(const LogText *log, const char *line, size_t size)
{
    return !log->is_filtered || g_regex_match_full(log->heading, line, (gssize)size, 0, 0, NULL, NULL);
}

static void append_json(const LogText *log, GString *out)
{
    g_autofree char *entry = g_utf8_make_valid(log->entry->str, (gssize)log->entry->len - 1);
    g_autoptr(GMatchInfo) match = NULL;
    int text_start = 0;
    bool has_heading = g_regex_match(log->heading, entry, 0, &match);
    if (has_heading)
        g_match_info_fetch_pos(match, 0, NULL, &text_start);

    static const char *const keys[] = {[TIME] = "time", [LEVEL] = "level", [SOURCE] = "component"};
    g_autoptr(json_object) object = json_object_new_object();
    for (int group = TIME; group <= SOURCE; group++) {
        g_autofree char *part = has_heading ? g_match_info_fetch(match, group) : NULL;
        present_set_text(object, keys[group], part);
    }
    g_autofree char *task = has_heading ? g_match_info_fetch(match, TASK) : NULL;
    json_object_object_add(
        object, "task",
        task != NULL && *task != '\0' ? json_object_new_int64(g_ascii_strtoll(task, NULL, 10)) : NULL);
    g_autoptr(GString) text = g_string_new(entry + text_start);
    g_string_replace(text, "\n" INDENT, "\n", 0);
    conf_set_string(object, "text", text->str);
    conf_set_string(object, "host", log->host);
    conf_set_int(object, "port", log->port);
    present_append_json(out, object);
}

static void read_time(LogText *log)
{
    struct tm time = {0};
    const char *rest = strptime(log->entry->str, "%Y-%m-%d %H:%M:%S.", &time);
    if (rest != NULL)
        log->time_ms =
            ((int64_t)timegm(&time) - log->utc_offset_secs) * 1000 + g_ascii_strtoll(rest, NULL, 10) % 1000;
}

static void end_entry(LogText *log, GQueue *out)
{
    if (log->entry->len == 0)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    if (log->as_json)
        append_json(log, text);
    else
        present_append_lines(text, log->entry->str, log->entry->len);
    bool is_sequel = continues(log->entry->str);
    if (!is_sequel)
        read_time(log);
    LogEntry *entry = g_malloc(sizeof *entry + text->len + 1);
    *entry = (LogEntry){log->time_ms, is_sequel};
    memcpy(entry->text, text->str, text->len + 1);
    g_queue_push_tail(out, entry);
    g_string_truncate(log->entry, 0);
}

static void end_line(LogText *log, GQueue *out)
{
    if (!continues(log->line->str) || log->entry->len >= LONGEST_HELD)
        end_entry(log, out);
    if (!continues(log->line->str))
        log->is_wanted = is_wanted(log, log->line->str, log->line->len);
    if (log->is_wanted)
        g_string_append_c(g_string_append_len(log->entry, log->line->str, (gssize)log->line->len), '\n');
    g_string_truncate(log->line, 0);
}

void log_text_feed(LogText *log, const char *bytes, size_t size, GQueue *out)
{
    for (const char *end = bytes + size; bytes < end;) {
        const char *newline = memchr(bytes, '\n', (size_t)(end - bytes));
        g_string_append_len(log->line, bytes, (newline != NULL ? newline : end) - bytes);
        bytes = newline != NULL ? newline + 1 : end;
        if (newline != NULL) {
            end_line(log, out);
        } else if (log->line->len >= LONGEST_HELD) {
            end_line(log, out);
            g_string_assign(log->line, INDENT);
        }
    }
}

void log_text_flush(LogText *log, bool is_final, GQueue *out)
{
    if (is_final && log->line->len > 0)
        end_line(log, out);
    end_entry(log, out);
}

size_t log_text_count_back(const LogText *log, const char *bytes, size_t size, int *wanted)
{
    size_t end = size;
    while (end > 0 && *wanted > 0) {
        const char *newline = memrchr(bytes, '\n', end - 1);
        const char *line = newline != NULL ? newline + 1 : bytes;
        *wanted -= !continues(line) && is_wanted(log, line, (size_t)(bytes + end - line));
        end = (size_t)(line - bytes);
    }
    return end;
}
