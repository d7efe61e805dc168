/* One life of the embedded ZooKeeper: a JVM that runs bora.tools.EmbeddedZooKeeper, and what it prints. */
#pragma once

#include "supervisor/container.h"
#include "supervisor/keeper_home.h"

/* They come on the main context. Only `exited` may free the server. */
typedef struct {
    void (*heartbeat)(void *owner); /* the first says that it serves */
    void (*fatal)(void *owner, const char *cause);
    void (*exited)(void *owner, const char *how);
} KeeperServerEvents;

typedef struct KeeperServer KeeperServer;

/* Borrows `events`. */
KeeperServer *keeper_server_start(const Node *node, const KeeperHome *home, const KeeperServerEvents *events,
                                  void *owner, GError **error);

pid_t keeper_server_pid(const KeeperServer *server);

/* The path of its log. NULL in the foreground, where it joins this process's. */
const char *keeper_server_log(const KeeperServer *server);

/* `exited` follows. */
void keeper_server_kill(const KeeperServer *server);

/* Kills it and waits, if it still runs. ZooKeeper needs no warning: what it has confirmed is written. */
void keeper_server_free(KeeperServer *server);
