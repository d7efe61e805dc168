/* Keeps a worker running for each assignment. It lives on GLib's default main context, and is called from
 * that context's thread only. */
#pragma once

#include "supervisor/assignment.h"
#include "supervisor/container.h"
#include "supervisor/roster.h"

typedef struct Supervisor Supervisor;

/* Adopts the workers that an earlier supervisor left running. It keeps them running, with no master, until
 * the first assignment decides whether they stay. Borrows `settings`. The caller must be the only user of
 * their local directory. */
Supervisor *supervisor_open(const Settings *settings, const Upstream *upstream, GError **error);

/* For a topology in the foreground, before the first assignment: workers write to `console`, which is
 * borrowed, instead of to their logs, and stop if this process dies. */
void supervisor_use_console(Supervisor *supervisor, int console, Terminal terminal);

const Node *supervisor_node(const Supervisor *supervisor);

/* They last as long as the supervisor. */
Roster *supervisor_roster(Supervisor *supervisor);
struct Scheduler *supervisor_scheduler(Supervisor *supervisor);

/* The whole of what should run here from now on. It is copied. A slot may have one assignment. */
void supervisor_assign(Supervisor *supervisor, const Assignment *assignments, size_t count);

/* Stops the workers, runs the main context until they have gone, and frees the supervisor. Fetches are
 * cancelled and waited for. */
void supervisor_close(Supervisor *supervisor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Supervisor, supervisor_close)

/* Frees the supervisor, and leaves its workers and their files for the next to adopt. Fetches are cancelled,
 * and waited for no more than a second. If this returns false one is still blocked in the upstream: the
 * process should exit without freeing that. */
bool supervisor_detach(Supervisor *supervisor);
