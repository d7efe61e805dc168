/* Storm's Nimbus service, answered from a master. */
#pragma once

#include "nimbus/fleet.h"
#include "nimbus/master.h"

/* One of a cluster's masters. */
typedef struct {
    char *host;
    int port;
    int uptime_secs;
    bool is_leader;
    bool is_self;
} MasterSeat;

/* All borrowed, and unchanging during a call. */
typedef struct {
    Master *master; /* NULL in a standby, which only says who leads and what its settings are */
    Fleet *fleet;
    struct Replica *replica; /* NULL for a master that is alone; a standby serves blobs from it */

    /* MasterSeat, for the caller to own; none leads during an election. NULL for a master that is alone. */
    GPtrArray *(*masters)(void *election);
    void *election;

    Roster *roster;
    const char *artifacts_dir; /* the root of the workers' logs */
    json_object *conf;         /* the daemon's settings */
    const char *node_id;       /* of the one supervisor */
    const char *hostname;
    Nanos started;
} Service;

/* The `answer` of a Server whose `service` is a Service. */
bool service_answer(void *service, const Request *request, GByteArray *reply);

/* The same with more parts, ending with NULL, which a standby answers too. */
bool service_answer_with(const Service *service, const ServicePart *const *more, const Request *request,
                         GByteArray *reply);
