/* How each of a node's workers is doing. The supervisor writes this, and any thread may read it. */
#pragma once

#include <glib.h>
#include <json.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A topology on a port, through all the processes that run there. Times are milliseconds since the epoch. */
typedef struct {
    char *topology_id;
    int port;
    GArray *executors; /* TaskRange, as in its Site; empty if it has no layout, and so runs every task */

    char *dir; /* the worker's; NULL between workers */
    pid_t pid; /* 0 between workers */
    int64_t started_ms;
    int64_t revision;     /* of the latest that was started */
    int64_t heartbeat_ms; /* 0 between workers, and until this one's first */

    unsigned failures;          /* deaths, and attempts to fetch or launch that failed */
    unsigned failures_in_a_row; /* with no healthy life between them */
    int64_t failed_ms;          /* these three are of the latest */
    char *failed_component;     /* NULL if none is to blame */
    char *failure;              /* one line */
} WorkerReport;

void worker_report_free(WorkerReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WorkerReport, worker_report_free)

bool worker_report_is_looping(const WorkerReport *report);

typedef struct Roster Roster;

Roster *roster_new(void);
void roster_free(Roster *roster);

/* Copies of a topology's WorkerReports in order of port, or of all if `topology_id` is NULL. The caller owns
 * the array. To ask a worker something, give its `dir` to worker/query.h. */
GPtrArray *roster_list(Roster *roster, const char *topology_id);

/* These two are for a topology with one worker. */

/* A copy for the caller to own. It is all zero for a topology that has had no worker yet. */
WorkerReport *roster_find(Roster *roster, const char *topology_id);

/* query_ask, of the topology's worker. The error is ERROR_NOT_FOUND while it has none. */
json_object *roster_ask(Roster *roster, const char *topology_id, json_object *question, GError **error);

/* For the supervisor. Arguments are copied. A port has one topology: naming another starts its entry afresh.
 */

/* `executors` may be NULL. */
void roster_worker_assigned(Roster *roster, const char *topology_id, int port, const GArray *executors);
void roster_worker_started(Roster *roster, const char *topology_id, int port, const char *dir, pid_t pid,
                           int64_t started_ms);
void roster_set_revision(Roster *roster, const char *topology_id, int port, int64_t revision);

/* `is_settled` once the worker has lived BACKOFF_HEALTHY_LIFE. */
void roster_worker_beat(Roster *roster, const char *topology_id, int port, bool is_settled);

/* `failure` is NULL if the worker was asked to stop. */
void roster_worker_ended(Roster *roster, const char *topology_id, int port, const char *component,
                         const char *failure);
void roster_remove(Roster *roster, int port);
