/* Whether the master may move a running component of its own accord. docs/scheduling.md has the rules. */
#pragma once

#include "topology/topology.h"

#define MOBILITY_KEY "bora.placement.movable"
#define MOBILITY_SWITCH_KEY "bora.placement.moves"

/* The numbers are in workers' answers. */
typedef enum {
    MOBILITY_FIXED,   /* whatever its owner says */
    MOBILITY_REFUSED, /* a move would cost it something, and its owner has not allowed that */
    MOBILITY_ALLOWED,
    MOBILITY_FREE, /* it has no state, or takes it along */
} Mobility;

/* Of a user's component in a sealed topology. *why becomes static text that can follow "since". */
Mobility mobility_of(const Topology *topology, const Component *component, json_object *conf,
                     const char **why);

/* Whether the setting names only components that the topology has. The error is ERROR_INVALID. */
bool mobility_check_names(const Topology *topology, json_object *conf, GError **error);
