/* A topology's code: Storm's StormTopology struct, as it arrives and as stormcode.ser stores it. */
#pragma once

#include "topology/topology.h"

#include <glib-object.h>

typedef struct _WireTopology WireTopology;
typedef struct _WireWiring WireWiring;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WireTopology, g_object_unref)

/* The graph that `wire` describes, not yet sealed. The error is ERROR_INVALID. */
Topology *code_describe(const WireTopology *wire, GError **error);

/* The same graph, sealed under `conf`: of code that a master has stored, and of code that none has yet. */
Topology *code_seal(const WireTopology *wire, json_object *conf, GError **error);
Topology *code_seal_submitted(const WireTopology *wire, json_object *conf, GError **error);

/* Of a spout or a bolt; NULL if there is none with this id. */
WireWiring *code_wiring(const WireTopology *wire, const char *id);

/* Adds the components, streams and inputs that Storm adds. `sealed` is the graph that `wire` described. */
void code_add_system(WireTopology *wire, const Topology *sealed);

/* Writes each component's number of tasks into its json_conf, where Storm's classes look for it, and
 * returns the struct as unframed Thrift. `sealed` is the graph that it described. */
GBytes *code_pack(const WireTopology *wire, const Topology *sealed);

/* The struct as it is, as unframed Thrift. */
GBytes *code_write(const WireTopology *wire);

/* The blob keys of its jars and then its artifacts, which is their order on the class path. */
GStrv code_dependencies(const WireTopology *wire);

/* Reads a stormcode.ser into a new struct. */
bool code_read(const char *path, WireTopology *wire, GError **error);

/* Reads a stormcode.ser, and seals its graph under `conf`. */
Topology *code_load(const char *path, json_object *conf, GError **error);
