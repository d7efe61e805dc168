/* What outlasts each process of the embedded ZooKeeper: its directory, its port and its lifeline.
 *
 * The lifeline is a named pipe that nobody writes to. The server reads it, and exits once no supervisor and
 * no worker has it open. So workers keep their ZooKeeper through a daemon's crash, and it is never left
 * alone. */
#pragma once

#include "base/settings.h"
#include "worker/manifest.h"

/* Others may read the first three. */
typedef struct {
    char *dir;  /* free of symbolic links */
    char *mark; /* the server's PROCESSES_MARK */
    ZooKeeperAccess access;

    int lock;
    int lifeline;
    int reservation;
} KeeperHome;

/* Locks the directory, ends any server that an earlier daemon left there, and reserves `port`. If that is 0
 * or taken, the kernel chooses one. */
KeeperHome *keeper_home_open(const Settings *settings, int port, GError **error);

/* False once its directory has been removed or replaced, after which no server or worker can use it. */
bool keeper_home_is_intact(const KeeperHome *home);

void keeper_home_close(KeeperHome *home);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KeeperHome, keeper_home_close)
