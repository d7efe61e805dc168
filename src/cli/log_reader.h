/* Reads one slot's log through the master, entry by entry.
 *
 * It remembers how far it has read each file by the file's key. So rotation and a restart are the same to it:
 * some file has grown, or there is a new one. Errors are the master's. A node that does not answer is noted,
 * and leaves the rest for the next listing. */
#pragma once

#include "cli/remote.h"
#include "insight/log_text.h"

#include <wire_extras_types.h>

typedef struct LogReader LogReader;

/* For the slot of `file`. It borrows `remote` and `id`, and takes `text`. */
LogReader *log_reader_new(const Remote *remote, const char *id, const WireLogFile *file, LogText *text);
void log_reader_free(LogReader *reader);

/* HOST:PORT. */
const char *log_reader_name(const LogReader *reader);
bool log_reader_covers(const LogReader *reader, const WireLogFile *file);

/* Sets it to read on to the ends of its files in the listing. With `is_final`, half a line counts as an
 * entry. */
void log_reader_update(LogReader *reader, const WireLogListing *listing, bool is_final);

/* After the first update: skips all but the last `wanted` entries, and adds how many there are to *found. */
bool log_reader_skip_to_last(LogReader *reader, int wanted, int64_t *found, GError **error);

/* The next entry, which stays the reader's until it is dropped. NULL at the end, on an error, and if nobody
 * reads standard output any longer. */
const LogEntry *log_reader_peek(LogReader *reader, GError **error);
void log_reader_drop(LogReader *reader);
