#include "base/log.h"

#include <errno.h>
#include <unistd.h>

static void append_timestamp(GString *line)
{
    struct timespec now;
    struct tm local;
    char text[32];
    clock_gettime(CLOCK_REALTIME, &now);
    localtime_r(&now.tv_sec, &local);
    size_t length = strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &local);
    g_string_append_printf(line, "%.*s.%03ld", (int)length, text, now.tv_nsec / MILLISECOND);
}

static void append_escaped(GString *line, const char *text)
{
    for (; *text != '\0'; text++) {
        if (*text == '\n')
            g_string_append(line, text[1] != '\0' ? "\n    " : "");
        else if (g_ascii_iscntrl(*text) && *text != '\t')
            g_string_append_printf(line, "\\x%02x", (unsigned)*text);
        else
            g_string_append_c(line, *text);
    }
}

void log_write(LogLevel level, const char *source, const char *format, ...)
{
    static const char *const names[] = {"TRACE", "DEBUG", "INFO", "WARN", "ERROR"};
    if (level < LOG_INFO)
        return;

    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);

    g_autoptr(GString) line = g_string_sized_new(256);
    append_timestamp(line);
    g_string_append_printf(line, " [%s] ", names[level]);
    append_escaped(line, source);
    g_string_append(line, ": ");
    append_escaped(line, message);
    g_string_append_c(line, '\n');

    /* One write per line, so that threads, and the JVM on the same descriptor, do not interleave. */
    for (size_t done = 0; done < line->len;) {
        ssize_t written = write(STDERR_FILENO, line->str + done, line->len - done);
        if (written < 0 && errno != EINTR)
            return;
        done += (size_t)MAX(written, 0);
    }
}

bool throttle_admit(Throttle *throttle, Nanos now)
{
    if (now >= throttle->period_end) {
        throttle->period_end = now + throttle->period;
        throttle->passed = 0;
    }
    if (throttle->passed == throttle->burst) {
        throttle->refused++;
        return false;
    }
    throttle->passed++;
    return true;
}

unsigned long throttle_take_refused(Throttle *throttle)
{
    unsigned long refused = throttle->refused;
    throttle->refused = 0;
    return refused;
}
