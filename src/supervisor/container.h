/* One life of a worker: its directory, its process and the link to it. */
#pragma once

#include "base/settings.h"
#include "worker/link.h"

#include <sys/types.h>

/* This machine, as its workers know it. */
typedef struct {
    const Settings *settings;
    char *id;
    char *hostname;
    char *program;     /* the bora executable */
    char *workers_dir; /* free of symbolic links */
    int console;       /* -1 unless the topology runs in the foreground */
} Node;

typedef struct {
    char *dir;
    char *log_file;
    pid_t pid;
    Link *link;
} Container;

/* Lays out a new worker directory and starts `bora worker` in it, in a session of its own. `conf` is the
 * topology's. The caller reaps the process. */
Container *container_launch(const Node *node, const char *topology_id, int port, const char *code_dir,
                            json_object *conf, GError **error);

/* Once the process has been reaped: kills what it left running, and removes its directory. */
void container_free(Container *container);
