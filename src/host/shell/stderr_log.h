/* Puts a child's standard error in the log, at a bounded rate, and keeps its end for when the child dies. */
#pragma once

#include "base/log.h"
#include "tuple/value.h"

typedef struct {
    const char *name; /* borrowed */
    Throttle throttle;
    Buffer line; /* unfinished */
    Buffer tail;
} StderrLog;

void stderr_log_init(StderrLog *log, const char *name);
void stderr_log_add(StderrLog *log, Span text, Nanos now);

/* The child has ended. Returns its last lines, which the caller frees, and empties the log. */
char *stderr_log_finish(StderrLog *log, Nanos now);
