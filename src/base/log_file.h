/* A log file that keeps itself within bounds. Any thread may call.
 *
 * When PATH is full it becomes PATH.1, and the older ones move up. Files are renamed and never cut short, so
 * a reader can follow by inode. What cannot be written, as on a full disk, is dropped and counted. */
#pragma once

#include "base/conf.h"

typedef struct {
    int64_t bytes;    /* of each file */
    unsigned backups; /* beside the current one */
} LogLimits;

LogLimits log_limits_of(json_object *settings);

typedef struct LogFile LogFile;

/* The file is opened when there is something to write. */
LogFile *log_file_new(const char *path, LogLimits limits);
void log_file_free(LogFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogFile, log_file_free)

/* `entry` ends with a newline. It is written whole, to one file, or not at all. */
void log_file_append(LogFile *file, const char *entry, size_t size);

/* Why entries have begun to be dropped, once for each time that they do. Otherwise NULL. */
GError *log_file_take_trouble(LogFile *file);
