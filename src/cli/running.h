/* A topology with recovery modes, as its master has it. */
#pragma once

#include "cli/remote.h"

typedef struct {
    WireTopologySummary *summary;
    json_object *conf; /* whole */
    WireTopology *code;
    Topology *graph; /* sealed */
} Running;

/* One without recovery modes is CALL_REFUSED. */
Running *running_fetch(const Remote *remote, const char *name, GError **error);

void running_free(Running *running);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Running, running_free)
