/* All that is known of one topology at one moment, gathered from the master and from its worker. */
#pragma once

#include "nimbus/service.h"
#include "supervisor/statistics.h"

typedef struct {
    TopologyRecord *record;
    json_object *conf;
    Topology *graph;
    GPtrArray *errors; /* ErrorRecord, newest first */
    WorkerReport *worker;
    bool answered; /* by the worker; if not, every count is 0 */
    Statistics *statistics;
} Survey;

/* Fails as master_find does, and never on account of the worker, for which it waits at most about a second.
 */
Survey *survey_take(const Service *service, Lookup lookup, const char *key, GError **error);
void survey_free(Survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

/* One line on what keeps a topology from running, for the caller to own. NULL if nothing does. */
char *survey_trouble(const TopologyRecord *record, const WorkerReport *worker);

/* The same for a multilang child that keeps dying in a worker that lives. It asks the worker. */
char *survey_child_trouble(const Service *service, const char *id);
