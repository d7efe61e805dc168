/* What a worker's process writes straight to its standard output and error, as the JVM and native libraries
 * do. Both are output.pipe, a named pipe in the worker's directory, and each line of it becomes a log line.
 *
 * A thread of the worker reads it, so this goes on without a supervisor. The supervisor only holds it open,
 * to read what a worker wrote as it crashed. */
#pragma once

#include "base/log_file.h"

#define OUTPUT_PIPE "output.pipe"

/* A non-blocking descriptor for reading, or -1. */
int output_open(const char *worker_dir, GError **error);

/* Once, for as long as the process lives. Borrows `pipe`. */
bool output_follow(int pipe, GError **error);

/* Once the worker has gone: moves what is left in `pipe` to `log`. */
void output_drain(int pipe, LogFile *log);
