/* What passes between a master and a supervisor. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *topology_id;
    int port;
    bool active;
    /* Changes when a rebalance has rewritten the code or the conf: fetch them again, and restart the worker.
     * A topology's assignments all have the same. */
    int64_t revision;
    /* The topology's Layout as text, in which this node and port have a site. The worker restarts if its own
     * executors change, and is only told of other changes. NULL has it run every task. */
    const char *layout;
    /* What may change under a running worker, as a JSON object; may be NULL. Each member is optional:
     *
     *   "blobs"        {key: version}, for topology.blobstore.map and the dependency jars
     *   "credentials"  {name: text}
     *   "log_levels"   {logger: level}; "ROOT" is the root logger, and one that is absent has its own level
     *   "events"       {component: the percentage of its emits for the event log}; the topology's id stands
     *                  for the components that are absent
     */
    const char *directives;
} Assignment;

/* What a supervisor needs of its master, wherever that runs. */
typedef struct {
    /* Puts the topology's three blobs in `dir`. Called on other threads, and may block. It may make
     * `resources` there too, in place of the jar's, and then need not give a jar. If it can block for long,
     * it should heed g_cancellable_get_current(). */
    bool (*fetch)(void *master, const char *topology_id, const char *dir, GError **error);
    /* Writes the blob with this key to `path`, a new file, and says which version that was. Called the same
     * way. May be NULL if no assignment has blobs. */
    bool (*fetch_blob)(void *master, const char *key, const char *path, int64_t *version, GError **error);
    /* A NULL component stands for the worker itself. */
    void (*report_error)(void *master, const char *topology_id, const char *component, const char *message,
                         const char *host, int port);
    void *master;
    /* No other node runs its topologies, so they can be given a ZooKeeper on loopback. */
    bool has_one_node;
} Upstream;
