/* From what a topology's workers have measured to its ShedGraph. Each worker hears all the others, and so
 * comes to much the same plan: that is how one drops tuples that another could not take.
 *
 * Nobody knows how much CPU a machine has to spare, so that is found by trying. It has no limit until a bolt
 * falls behind for want of a core. The limit is then a little under what was being used, and creeps up until
 * that happens again. */
#pragma once

#include "policy/shed_graph.h"
#include "topology/topology.h"

/* The limits creep once in each of these. */
#define SHED_PERIOD (100 * MILLISECOND)

/* A stage's tuples that come from an earlier one. */
typedef struct {
    uint32_t stage;
    double rate;
} ShedInput;

/* One worker's tasks of one stage. Rates leave out the feedback of a cycle. */
typedef struct {
    uint32_t stage;
    double inflow; /* these two are rates of the last few periods: arrivals from spouts, and what was kept */
    double pace;
    double arrived; /* these two, and the inputs', are rates of the last few seconds */
    double kept;
    GArray *inputs; /* ShedInput; none is a spout's */
    double worth;   /* these four as in a ShedPoint */
    double cost;
    double floor;
    double ceiling;
} ShedCell;

typedef struct {
    char *node;
    uint32_t first_task; /* names the worker */
    uint32_t n_tasks;    /* of the user's bolts */
    bool is_short;       /* a bolt is behind for want of a core */
    GArray *cells;       /* ShedCell */
} ShedReport;

/* It has no cells yet. Those that are added bring their `inputs`, which it then owns. */
ShedReport *shed_report_new(const char *node, uint32_t first_task);
void shed_report_free(ShedReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ShedReport, shed_report_free)

/* The cell's ceiling for the next period. `is_saturated` says that all its tasks are behind, and not for want
 * of a core. It then lets in a little more than they take, so that they stay busy and go on asking for lanes;
 * or less, if only drops upstream can shorten their queues. */
double shed_next_ceiling(const ShedCell *cell, bool is_saturated, double arrivals);

/* Remembers the machines' limits. */
typedef struct ShedSurvey ShedSurvey;

/* Borrows the topology. */
ShedSurvey *shed_survey_new(const Topology *topology);
void shed_survey_free(ShedSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ShedSurvey, shed_survey_free)

/* Call it once a period, with ShedReports in the order of their first tasks. Returns NULL unless they cover
 * every bolt's tasks once. Otherwise `points` gets the point of each cell of `own`, which is one of them. */
ShedGraph *shed_survey_chart(ShedSurvey *survey, const GPtrArray *reports, const ShedReport *own,
                             uint32_t *points);
