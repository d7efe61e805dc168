/* What a topology's components have reported. */
#pragma once

#include "base/conf.h"

#include <wire_storm_types.h>

/* Oldest first, as `bora errors --json` prints them. `component` is NULL for all. The caller owns the list.
 */
json_object *errors_json(const WireTopologyInfo *info, const char *component);
