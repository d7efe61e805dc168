/* Storm's Nimbus service, answered from a master. */
#pragma once

#include "nimbus/master.h"
#include "rpc/server.h"
#include "supervisor/roster.h"

/* All borrowed, and unchanging while the server runs. */
typedef struct {
    Master *master;
    Roster *roster;
    const char *artifacts_dir; /* the root of the workers' logs */
    json_object *conf;         /* the daemon's settings */
    const char *node_id;       /* of the one supervisor */
    const char *hostname;
    Nanos started;
} Service;

/* The `answer` of a Server whose `service` is a Service. */
bool service_answer(void *service, const Request *request, GByteArray *reply);
