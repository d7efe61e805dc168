/* The memory, CPU and other resources that topologies ask for and that a machine offers. Each set of amounts
 * is a JSON object from Storm's resource names to numbers, which the caller owns.
 *
 * All are reported, but only an amount that the topology's author chose is reserved on a node: one that a
 * component sets, or one of the topology's that differs from the daemon's. Storm's default scheduler counts
 * nothing, so topologies and machines are commonly left at defaults that would not fit together. */
#pragma once

#include "base/conf.h"
#include "store/store.h"
#include "topology/topology.h"

#define DEMAND_ON_HEAP "onheap.memory.mb"
#define DEMAND_OFF_HEAP "offheap.memory.mb"
#define DEMAND_MEMORY "memory.mb" /* of a machine */
#define DEMAND_CPU "cpu.pcore.percent"
#define DEMAND_RACK_LABEL "rack" /* in supervisor.scheduler.meta, and so in a registration */

/* What one executor of the component asks for. */
json_object *demand_of_executor(const Component *component, json_object *conf);
json_object *demand_of_topology(const Topology *topology, json_object *conf);

/* The topology's policy/shape.h, as text. `settings` are the daemon's. */
char *demand_shape(const Topology *topology, json_object *conf, json_object *settings);

/* Replaces the record's n_tasks, n_executors, n_workers, shape and demand. */
void demand_describe(TopologyRecord *record, const Topology *topology, json_object *conf,
                     json_object *settings);

/* What a supervisor with these settings offers. */
json_object *demand_capacity(json_object *settings);

/* That supervisor, starting now, with no server_port. The caller owns the result. */
NodeRecord *demand_node(json_object *settings, const char *id, const char *host);

/* The cores that it has, or for an older supervisor those that it offers. It is above 0. */
double demand_cores(const NodeRecord *node);

/* `amounts` may be NULL in these two. */
void demand_add(json_object *sum, json_object *amounts, double times);
double demand_amount(json_object *amounts, const char *name);

/* Whether this is a resource of the user's own, such as "gpu.count". */
bool demand_is_generic(const char *name);
