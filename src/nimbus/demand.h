/* The memory, CPU and other resources that topologies ask for and that a machine offers. Each set of amounts
 * is a JSON object from Storm's resource names to numbers, which the caller owns. They are reported, not
 * enforced.
 */
#pragma once

#include "base/conf.h"
#include "topology/topology.h"

#define DEMAND_ON_HEAP "onheap.memory.mb"
#define DEMAND_OFF_HEAP "offheap.memory.mb"
#define DEMAND_MEMORY "memory.mb" /* of a machine */
#define DEMAND_CPU "cpu.pcore.percent"

/* What one executor of the component asks for. */
json_object *demand_of_executor(const Component *component, json_object *conf);
json_object *demand_of_topology(const Topology *topology, json_object *conf);

/* What a supervisor with these settings offers. */
json_object *demand_capacity(json_object *settings);

/* `amounts` may be NULL in these two. */
void demand_add(json_object *sum, json_object *amounts, double times);
double demand_amount(json_object *amounts, const char *name);

/* Whether this is a resource of the user's own, such as "gpu.count". */
bool demand_is_generic(const char *name);
