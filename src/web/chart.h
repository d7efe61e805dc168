/* All that the dashboard knows of one topology, as a patient's chart: how it is now, and how it has been. It
 * does no I/O and reads no clock. One thread at a time. */
#pragma once

#include "insight/diagnosis.h"
#include "web/history.h"

#include <wire_storm_types.h>

typedef struct Chart Chart;

/* `n_spare` counts the histories that may still be made, and is shared by all charts. A topology or a
 * component that finds none left has no history until some are freed. */
Chart *chart_new(unsigned *n_spare);
void chart_free(Chart *chart);

typedef struct {
    int64_t time_ms;
    const WireTopologySummary *summary;
    json_object *state;         /* its entry in the answer of boraWorkers; a reference is kept */
    const Diagnosis *diagnosis; /* may be NULL */
} Checkup;

void chart_add(Chart *chart, const Checkup *checkup);

/* Copies its part of an answer of boraPlan, once it has had a checkup. With NULL it has none. */
void chart_set_plan(Chart *chart, json_object *plan);

/* The workers of the last checkup, borrowed; NULL before the first. */
json_object *chart_workers(const Chart *chart);

/* The caller owns these two, which share nothing with the chart. They need a checkup first. */

/* A line of the cluster's page. */
json_object *chart_glance(const Chart *chart);

typedef struct {
    const char *component; /* NULL for the topology's page */
    Tier tier;
    int64_t since_ms;       /* history up to this is left out */
    int64_t since_decision; /* likewise, by "serial" */
    bool wants_plan;
} ChartQuery;

json_object *chart_describe(const Chart *chart, const ChartQuery *query);
