/* /metrics and /healthz.
 *
 * Each figure has one source, so that a sum over every daemon counts nothing twice: a supervisor exposes its
 * own workers, and the leader the rest. */
#pragma once

#include "web/route.h"

/* The context is the Desk of a supervisor in the same process, or NULL. */
extern const Route monitor_master_routes[];

/* The context is the Member. */
extern const Route monitor_supervisor_routes[];
