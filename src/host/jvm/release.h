/* Which releases of Storm Bora works with, and which of them a topology gets. No I/O. */
#pragma once

#include "base/conf.h"
#include "topology/topology.h"

#define RELEASES_SUPPORTED "2.4 to 2.8"

/* The setting that maps releases to class paths. */
extern const char *const release_map_key;

/* Whether the bridge works with this version of storm-client. One that cannot be read, or is NULL, gets the
 * benefit of the doubt, and so does a later 2.x. */
bool release_is_supported(const char *version);

/* Refuses Java components from a client that is not Storm 2. Event loggers and metrics consumers come from
 * the worker's own jars, so they do not count. The error is ERROR_INVALID. */
bool release_check_topology(const Topology *topology, GError **error);

/* Storm's choice for a topology of version `wanted`, which may be NULL: the nearest release at or above it,
 * or else the nearest below. Returns a key of the settings' release_map_key, borrowed, or NULL for the jars
 * of Storm's home, whose version is `installed`. */
const char *release_choose(json_object *settings, const char *installed, const char *wanted);
