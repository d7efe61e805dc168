#include "host/shell/stderr_log.h"

#define LINES_PER_SECOND 200
#define LONGEST_LINE 4096
#define TAIL_BYTES 2048

void stderr_log_init(StderrLog *log, const char *name)
{
    *log = (StderrLog){.name = name, .throttle = {.burst = LINES_PER_SECOND, .period = SECOND}};
}

static char *valid_text(const Buffer *bytes)
{
    return bytes->length > 0 ? g_utf8_make_valid((const char *)bytes->data, (gssize)bytes->length)
                             : g_strdup("");
}

static void log_skipped(StderrLog *log)
{
    unsigned long skipped = throttle_take_refused(&log->throttle);
    if (skipped > 0)
        log_warn(log->name, "%lu lines of stderr came too fast to be logged", skipped);
}

static void end_line(StderrLog *log, Nanos now)
{
    if (log->line.length > 0 && throttle_admit(&log->throttle, now)) {
        log_skipped(log);
        g_autofree char *text = valid_text(&log->line);
        log_warn(log->name, "stderr: %s", g_strchomp(text));
    }
    log->line.length = 0;
}

void stderr_log_add(StderrLog *log, Span text, Nanos now)
{
    size_t kept = MIN(text.length, TAIL_BYTES);
    buffer_append(&log->tail, text.start + text.length - kept, kept);
    if (log->tail.length > TAIL_BYTES)
        buffer_discard(&log->tail, log->tail.length - TAIL_BYTES);

    for (const char *end = text.start + text.length; text.start < end;) {
        size_t length = MIN((size_t)(end - text.start), LONGEST_LINE - log->line.length);
        const char *newline = memchr(text.start, '\n', length);
        buffer_append(&log->line, text.start, newline != NULL ? (size_t)(newline - text.start) : length);
        text.start = newline != NULL ? newline + 1 : text.start + length;
        if (newline != NULL || log->line.length == LONGEST_LINE)
            end_line(log, now);
    }
}

char *stderr_log_finish(StderrLog *log, Nanos now)
{
    end_line(log, now);
    log_skipped(log);
    char *tail = g_strchomp(valid_text(&log->tail));
    buffer_clear(&log->line);
    buffer_clear(&log->tail);
    return tail;
}
