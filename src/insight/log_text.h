/* Turns a worker's log into what `bora logs` prints. It does no I/O.
 *
 * An entry is a line, usually `TIME [LEVEL] component:task: text`, with the indented lines after it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* One allocation, for g_free. */
typedef struct {
    int64_t time_ms; /* since the epoch; that of the entry before if it has none */
    bool is_sequel;  /* the rest of an entry that has gone out already */
    char text[];     /* safe to print, and ends with a newline */
} LogEntry;

/* Whose log it is. The host is copied. */
typedef struct {
    const char *host;
    int port;
    int utc_offset_secs;
} LogOrigin;

typedef struct LogText LogText;

#define LOG_TEXT_LONGEST_COMPONENT 1000

/* With a `component`, of at most that many bytes, only that one's entries count. */
LogText *log_text_new(const char *component, bool as_json, const LogOrigin *origin);
void log_text_free(LogText *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogText, log_text_free)

/* Takes the next bytes, cut anywhere, and appends to `out` the LogEntries that are known to be complete. */
void log_text_feed(LogText *log, const char *bytes, size_t size, GQueue *out);

/* For when no more has been written: appends the last entry. Half a line waits for its rest, unless
 * `is_final`. */
void log_text_flush(LogText *log, bool is_final, GQueue *out);

/* Goes back through `bytes`, which start with a line, and takes 1 from *wanted for each entry. Returns the
 * offset of the entry that made it 0, or else 0. */
size_t log_text_count_back(const LogText *log, const char *bytes, size_t size, int *wanted);
