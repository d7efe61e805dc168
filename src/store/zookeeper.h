/* The store of a cluster's leader: ZooKeeper, in Storm's layout.
 *
 * A topology is Storm's znodes and /bora/topologies/ID, which holds the rest of its record. Every change is
 * one multi behind the fence, and its errors are the fence's. After ERROR_IN_DOUBT it may have been made. */
#pragma once

#include "store/fence.h"
#include "store/znodes.h"

/* Reads everything, and lasts as long as `fence`, which it borrows. A newer format is ERROR_INVALID. */
Store *zookeeper_store_open(Fence *fence, GError **error);

/* A topology that Storm's Nimbus submitted, or changed last. The store lists no topologies until each of
 * these has been put, with what only its code can tell. */
typedef struct {
    TopologyRecord *record; /* lacks its numbers of tasks and executors, shape, demand and blobs */
    WireTopologyBase *base;
} Stray;

/* Stray. They last as long as the store. */
const GPtrArray *zookeeper_store_strays(Store *store);

/* Removes the znodes of topologies that are gone, such as a dying worker's last error. It may run beside the
 * store. */
bool zookeeper_sweep(Fence *fence, GError **error);

/* As it is stored. NULL if the topology has no worker. */
WireAssignment *zookeeper_assignment(const TopologyRecord *record);

/* By topology id, for supervisors to watch. One that has no whereabouts has no such znode. */
#define ZNODE_WHEREABOUTS "/bora/whereabouts"

/* Between a record's field and that znode's contents. The caller owns the results. NULL packs as NULL. */
GBytes *zookeeper_pack_whereabouts(const char *field);
json_object *zookeeper_unpack_whereabouts(GBytes *contents, GError **error);
