/* The setting bora.placement.costs: what a topology's author says that its components cost. */
#pragma once

#include "topology/topology.h"

/* The error is ERROR_INVALID. */
bool declared_costs_check(const Topology *topology, json_object *conf, GError **error);

/* The `graph` of policy/shape.h, with those costs in it. The caller owns the result. */
json_object *declared_costs_graph(const Topology *topology, json_object *conf);
