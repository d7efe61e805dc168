#pragma once

#include "engine/engine.h"
#include "host/host.h"

/* All that the bridge must know of the worker, as JSON for Plan.java: the settings, the numbering, and each
 * component's routing table. The caller frees the result. */
char *plan_text(const HostContext *context, const Engine *engine);
