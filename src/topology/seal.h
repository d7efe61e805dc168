/* The steps of topology_seal that have files of their own. Private to this directory. */
#pragma once

#include "topology/topology.h"

/* Storm's order for ids, which is Java's: by UTF-16 code unit. Both must be valid UTF-8. */
int topology_compare_ids(const char *left, const char *right);

/* Reads a user's component's json_conf, and sets its overrides and its numbers of tasks and executors. */
bool component_configure(Component *component, json_object *conf, GError **error);

/* Marks the bolts that bora.elastic.components names, and gives them their tasks. */
bool topology_add_shards(Topology *topology, json_object *conf, GError **error);

/* Adds Storm's own components, and its streams to every component. */
bool topology_add_system(Topology *topology, json_object *conf, GError **error);

/* Numbers the cycles and stages, once the subscriptions are linked. */
void topology_find_cycles(Topology *topology);

/* After that, settles each component's protection. */
bool topology_protect(Topology *topology, json_object *conf, GError **error);

/* And then what each bolt may shed. */
bool topology_settle_shedding(Topology *topology, json_object *conf, GError **error);

/* Then its logical time. */
bool topology_settle_time(Topology *topology, json_object *conf, GError **error);

/* And last its delay bound. */
bool topology_settle_availability(Topology *topology, json_object *conf, GError **error);
