/* Between a worker's sieves and the policy of load shedding: it reads their counts into a report, and gives
 * them their part of a plan. The worker's main thread calls. */
#pragma once

#include "policy/shed_survey.h"
#include "worker/exertion.h"

typedef struct ShedGauge ShedGauge;

/* Borrows the first three. `cores` are those that the machine may use. The topology has a bound. NULL if the
 * engine has none of its bolts. */
ShedGauge *shed_gauge_new(Engine *engine, Exertions *exertions, const char *node, double cores, Nanos now);
void shed_gauge_free(ShedGauge *gauge);

/* A bolt that has long been too slow for the bound, and may not drop enough. */
typedef struct {
    const Component *bolt;
    bool lacks_cores; /* or else lanes */
} Laggard;

typedef struct {
    ShedReport *report; /* for the caller to own, as is the next */
    GArray *laggards;
    uint64_t n_dropped; /* since the last reading */
} ShedReading;

/* Call it once a period. */
ShedReading shed_gauge_read(ShedGauge *gauge, Nanos now);

/* `cell` is a place in the report, and `keep` the share of all its arrivals. */
void shed_gauge_plan(const ShedGauge *gauge, uint32_t cell, double keep);
