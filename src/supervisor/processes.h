/* Finds and ends workers and their descendants, through /proc.
 *
 * A worker leads a session, which its children stay in even when they make process groups of their own. They
 * also inherit a variable that names the worker's directory. After a crash or a reboot that variable says who
 * is ours, where a recorded pid might by now be anyone's. */
#pragma once

#include "base/clock.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#define PROCESSES_MARK "BORA_WORKER_DIR"

/* Kills what is left in the session of a worker that has just been reaped. Returns how many there were. */
unsigned processes_kill_session(pid_t session);

/* Ends every process marked with a directory under `workers_dir`, and returns once none is left. Session
 * leaders get SIGTERM and `grace` first. Fails if one outlasts SIGKILL. */
bool processes_end_leftovers(const char *workers_dir, Nanos grace, unsigned *n_found, GError **error);
