/* Placement while topologies run: puts their measurements to policy/arbiter.h, and carries out its ruling or
 * only reports it. Each call may wait FLEET_PATIENCE for supervisors. */
#pragma once

#include "nimbus/master.h"
#include "nimbus/sitting.h"

/* Measures every active topology over bora.placement.window.secs. The caller owns the Sittings. */
GArray *relocation_measure(Master *master, const Fleet *fleet, const GPtrArray *nodes);

/* One round, on what that has just given. One thread at a time may call. */
void relocation_act(Master *master, const Fleet *fleet, const GArray *sittings);

/* Measures, and returns nimbus/prospectus.h for the caller to own. Any thread may call. */
json_object *relocation_plan(Master *master, const Fleet *fleet, const char *id);
