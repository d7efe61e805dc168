/* The dashboard: its files, and under /ui what its pages ask for. Those routes change with the pages, and are
 * no interface for other programs. */
#pragma once

#include "web/route.h"

/* Their context is a Watcher. */
extern const Route dashboard_routes[];
