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

/* The workers that are to be left alone, with their descendants. */
typedef struct {
    GHashTable *dirs; /* borrowed */
    GHashTable *sessions;
} Spared;

Spared spared_new(void);
void spared_add(Spared spared, const char *worker_dir, pid_t worker);
void spared_clear(Spared *spared);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Spared, spared_clear)

bool processes_is_running(pid_t pid);

/* A pidfd, if `pid` is still the worker of that directory. Otherwise -1. */
int processes_open_worker(pid_t pid, const char *worker_dir);

/* Kills what is left in the session of a worker that has just been reaped. Returns how many there were. */
unsigned processes_kill_session(pid_t session);

/* Kills every process marked with a directory under `workers_dir`, but for those spared. Returns how many. */
unsigned processes_kill_strays(const char *workers_dir, Spared spared);

/* Ends the same processes, and returns once none is left. Session
 * leaders get SIGTERM and `grace` first. Fails if one outlasts SIGKILL. */
bool processes_end_leftovers(const char *workers_dir, Spared spared, Nanos grace, unsigned *n_found,
                             GError **error);
