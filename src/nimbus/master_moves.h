/* The master's part in moving tasks between running workers: remote lanes, the arbiter's moves, and draining
 * nodes. Any thread may call. Errors are as in master.h. */
#pragma once

#include "nimbus/master.h"
#include "nimbus/recollection.h"
#include "nimbus/schedule.h"

/* ---- For a client ---- */

/* The id of the node with this id, or of the only one on this host, for the caller to free. A node that has
 * gone is still found by its id while it is marked. */
char *master_find_node(Master *master, const char *name, GError **error);

/* A draining node gets no new workers, and loses those that it has, until the mark is taken back. */
bool master_set_draining(Master *master, const char *node_id, bool is_draining, GError **error);

/* A worker on some node. */
typedef struct {
    TopologyRecord *topology;
    int port;
    bool recovers;
    Departure departure;
} Resident;

/* The node's Residents, for the caller to own. */
GArray *master_residents(Master *master, const char *node_id, bool *is_draining);

/* schedule_foresee, of the topology with this id. NULL if it has gone, too. */
Layout *master_foresee(Master *master, const char *id, char **reasons);

/* ---- For the steward ---- */

enum {
    CHORE_LEND = 1 << 0,    /* it has remote components, and workers on several nodes */
    CHORE_DRAIN = 1 << 1,   /* its workers have been told to vacate a node */
    CHORE_MEASURE = 1 << 2, /* it is active, and has workers */
    CHORE_SHED = 1 << 3,    /* it sheds load, and has workers on several nodes */
};
typedef unsigned Chores;

/* The daemon's, borrowed. */
json_object *master_settings(const Master *master);

Recollection *master_recollection(const Master *master);

/* Those of all topologies together. */
Chores master_chores(Master *master);

/* TopologyRecord, for the caller to own. */
GPtrArray *master_topologies_with(Master *master, Chores chore);

/* These two act on what the workers of `seen`, a copy of a record, have said. If its revision, layout or
 * whereabouts have changed since, they do nothing, and the first's error is ERROR_CONFLICT. */
bool master_lodge(Master *master, const TopologyRecord *seen, json_object *lodgings, GError **error);

/* Gives a vacated worker another slot. Returns whether it has moved. */
bool master_release(Master *master, const TopologyRecord *seen, unsigned site);

/* Stores the `wanted` records in turn, and returns how many it has. They rest on all the `nodes` and
 * `postings`, so if any of those has changed it stores none, and the error is ERROR_CONFLICT. */
unsigned master_relocate(Master *master, const GPtrArray *nodes, const GPtrArray *postings,
                         const GPtrArray *wanted, GError **error);
