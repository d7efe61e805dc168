/* bora.elastic.components: the bolts that a topology names as elastic, and the tasks that this gives them.
 *
 * Sealing adds the tasks when a topology is submitted, and the master then stores each component's number as
 * its topology.tasks. From there on the setting only marks the bolts, so every reader of the stored code,
 * Storm's Nimbus included, numbers the tasks alike. Both checks here take a sealed topology, and fail with
 * ERROR_INVALID. */
#pragma once

#include "topology/topology.h"

#define SHARDS_KEY "bora.elastic.components"

/* Refuses shards that could only do harm, and adds a string to `warnings` for those that may disappoint. */
bool shards_review(const Topology *topology, json_object *conf, GPtrArray *warnings, GError **error);

/* Whether a stored topology has the shards that its `conf` asks for. One that was submitted to Storm's Nimbus
 * may not. */
bool shards_check_stored(const Topology *topology, json_object *conf, GError **error);

/* The state provider that the component would use, unless that forgets all with the worker: then NULL. State
 * is stored by task id, which added tasks change. */
const char *shards_lasting_provider(const Component *component, json_object *conf);
