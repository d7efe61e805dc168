/* Private to member.c, which drives the follower, and member_workers.c, which applies what it believes. */
#pragma once

#include "member/counter.h"
#include "member/dossier.h"
#include "member/follower.h"
#include "member/member.h"
#include "member/registration.h"
#include "member/runner.h"
#include "member/scribe.h"
#include "supervisor/supervisor.h"

#include <gio/gio.h>

#define SOURCE "supervisor"
#define BLOB_TIMEOUT_SECS 30

/* A thread, and its connection to the master. */
typedef struct {
    Runner *runner;
    Client *client;
} Line;

struct Member {
    json_object *conf;
    Zoo *zoo;
    Supervisor *supervisor; /* NULL once it is leaving */
    NodeRecord *node;
    Scribe *scribe;
    Counter counter;
    Follower *follower;
    guint timer;

    Runner *visitor; /* whose thread has the next two */
    Registration registration;
    Mirror *mirror;
    char *zoo_trouble; /* the last that was logged */

    Line calls;
    GCancellable *call_in_progress;
    char *master_trouble; /* likewise */
    bool has_reached_master;

    Line checks;
    bool is_checking;
    GHashTable *dossiers; /* by topology id */
    bool is_informed;     /* the follower has given its first assignment */
    guint log_expiry;
    GHashTable *stats_due; /* StatsDue, by port */
};

void workers_open(Member *member);

/* Files what a visit found. */
void workers_take_postings(Member *member, const GPtrArray *postings);

/* Gives the supervisor the follower's duties, once those are known. */
void workers_assign(Member *member);
