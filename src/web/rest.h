/* Storm UI's REST API, under /api/v1. */
#pragma once

#include "web/route.h"

/* They take no context. */
extern const Route rest_routes[];
