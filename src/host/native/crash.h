/* A crash in a C component. Nothing in the process can be trusted then, so the signal handler only writes a
 * file, and lets the worker die. The supervisor makes a report of it. */
#pragma once

#include "engine/task.h"

/* Once, and after the JVM has started if there is one: other threads' signals are passed on to its handlers.
 */
void crash_catch(const char *worker_dir);

/* Each lane's thread, for as long as it lives: a stack for the handler, in case its own overflows. The caller
 * gives the result to crash_leave_thread. */
void *crash_enter_thread(void);
void crash_leave_thread(void *stack);

/* Whose code this thread runs from now on, or NULL for nobody's. Returns the one before. */
const Task *crash_suspect(const Task *task);

typedef struct {
    char *component;
    char *source;   /* for the log */
    char *headline; /* with the task, the signal and the function */
    char *report;   /* the same, and the backtrace */
} Crash;

/* Once the worker has gone. Returns false if it left no such file. */
bool crash_read(const char *worker_dir, Crash *crash);
void crash_clear(Crash *crash);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Crash, crash_clear)
