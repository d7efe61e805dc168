/* What the master's files share. Private to them. Every function here needs the lock held. */
#pragma once

#include "nimbus/master_blobs.h"
#include "nimbus/recollection.h"
#include "nimbus/schedule.h"
#include "store/shelf.h"

#define SOURCE "nimbus"

struct Master {
    const Settings *settings;
    char *blobs_dir;
    Inbox *inbox;
    Inbox *blob_inbox;
    Downloads *downloads;
    Recollection *recollection;
    void (*changed)(void *listener);
    void *listener;

    GMutex lock; /* for the rest */
    Store *store;
    Shelf *shelf;
    GPtrArray *topologies; /* TopologyRecord, oldest first */
    Schedule *schedule;
    GHashTable *profiles; /* topology id -> policy/profile.h */
    GHashTable *duties;   /* node id -> its workers; NULL when out of date */
};

/* ---- Topologies ---- */

TopologyRecord *state_find(const Master *master, Lookup lookup, const char *key, GError **error);

/* Stores `wanted`, a changed copy of `topology`, and then exchanges their contents. */
bool state_update(Master *master, TopologyRecord *topology, TopologyRecord *wanted, GError **error);

/* Carries out what is due, which may free any topology. A failure is logged. Returns the time until more is
 * due. */
Nanos state_schedule(Master *master);

/* For each topology, before it is first scheduled. It finds what an earlier run cost. */
void state_open_profile(Master *master, const TopologyRecord *topology);

/* ---- Their files. Each revision has three of its own. ---- */

/* The `id` that store/blobs.h knows a revision by. */
char *state_files_id(const TopologyRecord *topology, int revision);
int64_t state_file_version(const TopologyRecord *topology, int revision, const char *blob);
void state_remove_files(const Master *master, const TopologyRecord *topology, int revision);

/* These are of the present revision. Reading returns the conf, and fills in `wire` unless that is NULL. */
char *state_path(const Master *master, const TopologyRecord *topology, const char *blob);
json_object *state_read(const Master *master, const TopologyRecord *topology, WireTopology *wire,
                        GError **error);

/* ---- The blobs that they use ---- */

/* The error is ERROR_INVALID. */
bool state_check_blobs_exist(const Master *master, json_object *blob_uses, GError **error);

/* {key: version}, which the caller owns. */
json_object *state_blob_versions(const Master *master, const TopologyRecord *topology);

/* Removes the dependency jars that no other topology uses. */
bool state_remove_dependencies(Master *master, const TopologyRecord *topology, GError **error);
