#include "base/log.h"

#include "base/files.h"

#include <errno.h>
#include <unistd.h>

#define LOG_OFF (LOG_ERROR + 1)

static const char *const level_names[] = {"TRACE", "DEBUG", "INFO", "WARN", "ERROR"};

static LogFile *destination;
static bool is_redirected; /* and so not on standard error */
static GMutex levels_lock;
static json_object *chosen_levels;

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

/* Some terminals obey these, and some readers end a line at them. */
static bool is_wide_control(gunichar character)
{
    return (character >= 0x80 && character < 0xa0) || character == 0x2028 || character == 0x2029;
}

/* For what is not ASCII. Returns the last byte that it has dealt with. */
static const char *append_wide(GString *line, const char *text)
{
    gunichar character = g_utf8_get_char_validated(text, -1);
    if (!g_unichar_validate(character)) {
        g_string_append_printf(line, "\\x%02x", (unsigned char)*text);
        return text;
    }
    if (is_wide_control(character))
        g_string_append_printf(line, "\\u%04x", character);
    else
        g_string_append_unichar(line, character);
    return g_utf8_next_char(text) - 1;
}

static void append_escaped(GString *line, const char *text)
{
    for (; *text != '\0'; text++) {
        if (*text == '\n')
            g_string_append(line, text[1] != '\0' ? "\n    " : "");
        else if (g_ascii_iscntrl(*text) && *text != '\t')
            g_string_append_printf(line, "\\x%02x", (unsigned)*text);
        else if ((unsigned char)*text >= 0x80)
            text = append_wide(line, text);
        else
            g_string_append_c(line, *text);
    }
}

GString *log_format(LogLevel level, const char *source, const char *text)
{
    GString *line = g_string_sized_new(256);
    append_timestamp(line);
    g_string_append_printf(line, " [%s] ", level_names[level]);
    append_escaped(line, source);
    g_string_append(line, ": ");
    append_escaped(line, text);
    return g_string_append_c(line, '\n');
}

void log_put(LogLevel level, const char *source, const char *text)
{
    g_autoptr(GString) line = log_format(level, source, text);
    if (destination != NULL)
        log_file_append(destination, line->str, line->len);
    if (is_redirected)
        return;
    /* One write per line, so that threads, and others on the same descriptor, do not interleave. */
    files_write_all(STDERR_FILENO, line->str, line->len);
}

static int level_named(const char *name)
{
    for (int level = LOG_TRACE; level <= LOG_ERROR; level++)
        if (g_ascii_strcasecmp(name, level_names[level]) == 0)
            return level;
    if (g_ascii_strcasecmp(name, "OFF") == 0 || g_ascii_strcasecmp(name, "FATAL") == 0)
        return LOG_OFF;
    return g_ascii_strcasecmp(name, "ALL") == 0 ? LOG_TRACE : LOG_INFO;
}

static int level_of(const char *source)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&levels_lock);
    if (chosen_levels == NULL)
        return LOG_INFO;
    const char *colon = strrchr(source, ':');
    g_autofree char *name = g_strndup(source, colon != NULL ? (size_t)(colon - source) : strlen(source));
    return level_named(conf_string(chosen_levels, name, conf_string(chosen_levels, "ROOT", "INFO")));
}

void log_write(LogLevel level, const char *source, const char *format, ...)
{
    if ((int)level < level_of(source))
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    log_put(level, source, message);
}

void log_redirect(LogFile *file)
{
    destination = file;
    is_redirected = true;
}

void log_copy(LogFile *file)
{
    destination = file;
}

void log_set_levels(json_object *levels)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&levels_lock);
    json_object_put(chosen_levels);
    chosen_levels = conf_copy(levels);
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
