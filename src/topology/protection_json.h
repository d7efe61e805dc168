/* A component's protection, as every report has it. */
#pragma once

#include "topology/topology.h"

/* {"id", "mode", "precision", "reason"}. The caller owns it. */
json_object *protection_json(const Component *component);
