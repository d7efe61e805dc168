/* /metrics and /healthz. */
#pragma once

#include "web/route.h"

/* A master's take no context, and a supervisor's its Desk. */
extern const Route monitor_master_routes[];
extern const Route monitor_supervisor_routes[];
