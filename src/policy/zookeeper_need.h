/* Which topologies are given the embedded ZooKeeper. The answer follows from what was stored at submission,
 * so no later change of the daemon's settings moves a topology away from its transactions. */
#pragma once

#include "base/conf.h"
#include "topology/topology.h"

#define ZOOKEEPER_EMBEDDED "bora.zookeeper.embedded"

/* The settings of the server itself, which all of a daemon's topologies share. */
#define ZOOKEEPER_SERVER_KEYS "bora.zookeeper.dir", "bora.zookeeper.childopts"

/* Once settings are merged, localhost:2181 that someone wrote looks like the default. So this turns the
 * embedded ZooKeeper off in `conf` if `given` has a key of that address, and does not ask for it too. Only
 * the keys of `given` count. */
void zookeeper_heed_given(json_object *conf, json_object *given);

/* Whether `conf` has another address than Storm's default. */
bool zookeeper_is_named(json_object *conf);

/* `graph` may be NULL. */
bool zookeeper_is_needed(json_object *conf, const Topology *graph);
