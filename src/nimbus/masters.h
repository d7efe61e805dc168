/* A cluster's masters, as clients are told of them. `dialled` is as in a Request. */
#pragma once

#include "nimbus/service.h"

#include <wire_storm_types.h>

/* Clients choose their behaviour by the master's version, so this is the Storm release that Bora matches. */
#define STORM_VERSION "2.8.3"

/* Adds a WireNimbusSummary for each. */
void masters_list(GPtrArray *summaries, const Service *service, const char *dialled);

/* Fills in a new, empty struct. It fails during an election. */
bool masters_leader(WireNimbusSummary *summary, const Service *service, const char *dialled, GError **error);
