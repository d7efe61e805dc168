/* Keeps a child running for one task, and moves text between its pipes and the task's dialogue. A child that
 * ends or hangs is replaced alone. Its lane's thread makes every call but the first. */
#pragma once

#include "base/backoff.h"
#include "host/shell/dialogue.h"
#include "host/shell/pace.h"
#include "host/shell/process.h"
#include "host/shell/stderr_log.h"

#include <poll.h>

/* Each child's places in its lane's poll set. */
enum {
    WATCH_INPUT,
    WATCH_OUTPUT,
    WATCH_ERRORS,
    WATCH_EXIT,
    WATCH_COUNT,
};

typedef struct {
    Dialogue *dialogue;
    const ShellCommand *command;
    Process process;
    StderrLog errors;
    Backoff backoff;
    Nanos started_at;
    Nanos start_at;
    Pace pace;
    bool has_wide_pipes;
    Nanos read_at; /* the end of a pause in reading, or 0 */
    bool errors_closed;
    size_t n_written; /* of the dialogue's text, and not yet removed from it */
} Child;

/* Borrows its arguments. */
void child_init(Child *child, Task *task, const ShellCommand *command, const HostContext *context,
                CustomGrouper custom);

/* Acts on what `watches` says is ready, and sets it and *deadline to what to wait for next. */
void child_serve(Child *child, struct pollfd watches[WATCH_COUNT], Nanos now, Nanos *deadline);

/* Asks the child to exit. */
void child_dismiss(Child *child);

/* Waits for it until `deadline`, kills what is left, and frees everything. */
void child_clear(Child *child, Nanos deadline);
