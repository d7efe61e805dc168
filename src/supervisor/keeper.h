/* Keeps the embedded ZooKeeper running for as long as it has clients, on one port while its directory lasts.
 * With none it holds no process, file or socket. It lives on the main context, and does what a Slot decides.
 */
#pragma once

#include "supervisor/container.h"

/* Neither call may add or remove a client. */
typedef struct {
    void (*serving)(void *owner);
    /* It has ended, or could not be started, and will be tried again. */
    void (*failed)(void *owner, const char *why);
    void *owner;
} KeeperClient;

typedef struct Keeper Keeper;

/* Borrows `node`. */
Keeper *keeper_new(const Node *node);

/* The client is borrowed until it leaves, and is not called before this returns. `port` is the one that its
 * running worker dials, which is kept if it can be, or else 0. */
void keeper_join(Keeper *keeper, KeeperClient *client, int port);
void keeper_leave(Keeper *keeper, KeeperClient *client);

/* NULL but from a `serving` until the next `failed`. */
const ZooKeeperAccess *keeper_access(const Keeper *keeper);

/* Ends the server. */
void keeper_free(Keeper *keeper);
