/* What an update keeps on disk, so that another command can finish or undo it. Only its owner can read it.
 *
 *   plan.json    {"version": 1, "name", "id": of the topology as it was, "active": whether that was, "mark",
 *                 "dropped": [component], "restart": bool, "kept": bool,
 *                 "outcome": "old" or "new", once one may have run}
 *   old/, new/   the three files of store/blobs.h, and the dependencies in jars/. A restart has no new/
 *   savepoint/   once it has been taken
 *
 * The plan is written after the code, so a directory without one has had no effect. */
#pragma once

#include "cli/running.h"

typedef enum {
    SIDE_NEITHER,
    SIDE_OLD,
    SIDE_NEW,
} Side;

typedef struct {
    char *dir; /* absolute */
    char *savepoint_dir;
    char *name;
    char *id;
    char *mark; /* tells this update's submissions from any other */
    GStrv dropped;
    bool is_active;
    bool is_restart;
    bool is_kept; /* after the end */
    Side outcome;
} Stash;

/* `dir` must not exist. If it is NULL, one is made under $XDG_STATE_HOME, and is not to be kept. `successor`
 * is NULL for a restart, and `dropped` may be NULL. A failure leaves nothing behind. */
Stash *stash_create(const Remote *remote, const char *dir, const Running *running, Package *successor,
                    GStrv dropped, GError **error);

Stash *stash_open(const char *dir, GError **error);
bool stash_set_outcome(Stash *stash, Side outcome, GError **error);

/* That side's code, inactive, and set to start from a savepoint that it does not have yet. */
Package *stash_code(const Stash *stash, Side side, GError **error);

/* The same with the savepoint. */
Package *stash_package(const Stash *stash, Side side, GError **error);

/* The side that a topology with these settings was submitted from. */
Side stash_recognize(const Stash *stash, json_object *conf);

void stash_free(Stash *stash);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stash, stash_free)
