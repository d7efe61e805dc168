/* The pages of Storm's UI. Each function fills in a new, empty struct, with every field that the UI reads,
 * whether or not the topology is running. */
#pragma once

#include "nimbus/survey.h"

#include <wire_storm_types.h>

/* `with_system` adds Storm's own components, such as __acker. */
void pages_topology(WireTopologyPage *page, const Service *service, const Survey *survey, Window window,
                    bool with_system);
void pages_component(WireComponentPage *page, const Survey *survey, const Component *component,
                     Window window);

/* Of the supervisor with this id, else of those on this host, else of all. The error is ERROR_NOT_FOUND. */
bool pages_supervisor(WireSupervisorPage *page, const Service *service, const char *id, const char *host,
                      bool with_system, GError **error);
