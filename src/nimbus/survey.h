/* All that is known of one topology at one moment, gathered from the master and from its workers. */
#pragma once

#include "nimbus/canvass.h"
#include "supervisor/statistics.h"

typedef struct {
    Posting *posting;
    json_object *conf;
    Topology *graph;
    GPtrArray *errors; /* ErrorRecord, newest first */
    json_object
        *workers; /* an entry for each site, as in canvass.h, with "figures" and "streams" if it answered */
    Statistics *statistics; /* of the workers that answered */
} Survey;

/* Fails as master_find does, and never on account of a worker. It waits at most FLEET_PATIENCE. */
Survey *survey_take(const Service *service, Lookup lookup, const char *key, GError **error);
void survey_free(Survey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Survey, survey_free)

/* One executor that has a worker. It borrows from the survey. */
typedef struct {
    Scope scope;
    const Site *site;
    int uptime_secs; /* 0 between workers, and if unknown */
    bool answered;   /* if not, its counts are unknown */
} SurveyedExecutor;

/* SurveyedExecutor, in task order, for the caller to own. */
GArray *survey_executors(const Survey *survey);

/* One line on what keeps a topology from running whole, for the caller to own. NULL if nothing does. */
char *survey_trouble(const TopologyRecord *record, json_object *workers);

/* The same, and which workers the statistics lack. */
char *survey_status(const Survey *survey);
