/* A topology's code: Storm's StormTopology struct, as it arrives and as stormcode.ser stores it. */
#pragma once

#include "topology/topology.h"

typedef struct _WireTopology WireTopology;

/* The graph that `wire` describes, not yet sealed. The error is ERROR_INVALID. */
Topology *code_describe(const WireTopology *wire, GError **error);

/* Writes each component's number of tasks into its json_conf, where Storm's classes look for it, and
 * returns the struct as unframed Thrift. `sealed` is the graph that it described. */
GBytes *code_pack(const WireTopology *wire, const Topology *sealed);

/* Reads a stormcode.ser, and seals its graph under `conf`. */
Topology *code_load(const char *path, json_object *conf, GError **error);
