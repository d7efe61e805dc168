/* Replaces a running topology by one that starts from its state: deactivate, save, kill, submit, await,
 * activate.
 *
 * The successor is inactive until every task has started and a checkpoint is complete, so going back to the
 * same savepoint undoes no work. Progress goes to standard error. Wherever it stops short of a running
 * topology, it keeps its stash, and its error ends with the commands that go on from there. */
#pragma once

#include "cli/stash.h"

typedef struct {
    const char *keep;  /* the stash's directory, which then stays; may be NULL */
    GStrv dropped;     /* may be NULL */
    int patience_secs; /* for each of the savepoint, the old workers' end and the new ones' start */
} Replacement;

/* If `successor` does not start, it fails with the old code running again. NULL restarts that. */
bool replacement_update(const Remote *remote, const char *name, Package *successor, Replacement how,
                        GError **error);

/* Restarts a topology with its own code, from a quiet savepoint. It gets a new id, and the master places it
 * anew. It returns once the topology runs again, active if it was. */
bool replacement_restart(const Remote *remote, const char *name, GError **error);

/* Goes on with one that was cut short, until the code of `goal` runs. */
bool replacement_resume(const Remote *remote, const char *name, const char *dir, Side goal, int patience_secs,
                        GError **error);
