/* Keeps a worker running for each assignment. It lives on GLib's default main context, and is called from
 * that context's thread only. */
#pragma once

#include "supervisor/container.h"

typedef struct {
    const char *topology_id;
    int port;
    bool active;
} Assignment;

/* What a supervisor needs of its master, wherever that runs. */
typedef struct {
    /* Puts the topology's three blobs in `dir`. Called on other threads, and may block. */
    bool (*fetch)(void *master, const char *topology_id, const char *dir, GError **error);
    /* A NULL component stands for the worker itself. */
    void (*report_error)(void *master, const char *topology_id, const char *component, const char *message,
                         const char *host, int port);
    void *master;
} Upstream;

typedef struct Supervisor Supervisor;

/* First ends the workers that an earlier supervisor left behind. Borrows `settings`. The caller must be the
 * only user of their local directory. */
Supervisor *supervisor_open(const Settings *settings, const Upstream *upstream, GError **error);

const Node *supervisor_node(const Supervisor *supervisor);

/* The whole of what should run here from now on. It is copied. */
void supervisor_assign(Supervisor *supervisor, const Assignment *assignments, size_t count);

/* Stops the workers, runs the main context until they have gone, and frees the supervisor. */
void supervisor_close(Supervisor *supervisor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Supervisor, supervisor_close)
