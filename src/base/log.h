/* Lines on standard error or in a file: `2031-01-31 12:00:00.000 [INFO] source: text`. Any thread may call.
 */
#pragma once

#include "base/clock.h"
#include "base/log_file.h"

#include <glib.h>
#include <stdbool.h>

/* The numbers are multilang's. */
typedef enum {
    LOG_TRACE,
    LOG_DEBUG,
    LOG_INFO,
    LOG_WARN,
    LOG_ERROR,
} LogLevel;

/* Messages below the source's level are dropped. `source` says who speaks: "nimbus", or "split:4" for a task.
 * Control characters are escaped and later lines indented, so users' text cannot pass for a log line. */
void log_write(LogLevel level, const char *source, const char *format, ...) G_GNUC_PRINTF(3, 4);

#define log_info(...) log_write(LOG_INFO, __VA_ARGS__)
#define log_warn(...) log_write(LOG_WARN, __VA_ARGS__)
#define log_error(...) log_write(LOG_ERROR, __VA_ARGS__)

/* The same whatever the source's level, for a line that another logger has chosen to write. */
void log_put(LogLevel level, const char *source, const char *text);

/* The entry as it would be written. */
GString *log_format(LogLevel level, const char *source, const char *text);

/* From now on lines go to `file`, which must last as long as the process. Call it before starting threads. */
void log_redirect(LogFile *file);

/* The same, but they still go to standard error too. */
void log_copy(LogFile *file);

/* `levels` is {name: Log4j's name of a level}, or NULL, and replaces the last. A source takes the level of
 * its name without the task, or else that of "ROOT", or else INFO. */
void log_set_levels(json_object *levels);

/* Lets `burst` events through in each `period`. Belongs to one thread at a time. */
typedef struct {
    unsigned burst;
    Nanos period;
    Nanos period_end;
    unsigned passed;
    unsigned long refused; /* since throttle_take_refused */
} Throttle;

bool throttle_admit(Throttle *throttle, Nanos now);
unsigned long throttle_take_refused(Throttle *throttle);
