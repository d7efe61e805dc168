/* How each topology's worker is doing. The supervisor writes this, and any thread may read it. */
#pragma once

#include <glib.h>
#include <json.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Times are milliseconds since the epoch. */
typedef struct {
    char *dir; /* the worker's; NULL between workers */
    pid_t pid; /* 0 between workers */
    int64_t started_ms;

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

/* A copy for the caller to own. It is all zero for a topology that has had no worker yet. */
WorkerReport *roster_find(Roster *roster, const char *topology_id);

/* query_ask, of the topology's worker. The error is ERROR_NOT_FOUND while it has none. */
json_object *roster_ask(Roster *roster, const char *topology_id, json_object *question, GError **error);

/* For the supervisor. Arguments are copied. */

void roster_worker_started(Roster *roster, const char *topology_id, const char *dir, pid_t pid,
                           int64_t started_ms);

/* `failure` is NULL if the worker was asked to stop. */
void roster_worker_ended(Roster *roster, const char *topology_id, const char *component, const char *failure);

/* The worker has lived BACKOFF_HEALTHY_LIFE. */
void roster_worker_settled(Roster *roster, const char *topology_id);
void roster_remove(Roster *roster, const char *topology_id);
