/* Carries out a grant on an executor, keeps its lanes in balance, and logs what it did and why. The worker's
 * main thread calls. */
#pragma once

#include "base/log.h"
#include "worker/chronicle.h"
#include "worker/gauge.h"

typedef struct {
    /* Gives a vacant lane a thread. */
    bool (*serve)(void *context, Lane *lane, GError **error);
    void *context;
    Chronicle *chronicle; /* borrowed; may be NULL */
    Throttle complaints;
} Staffing;

/* Adds or retires lanes to meet the claim's grant, as far as the system lets it. */
void staffing_follow(Staffing *staffing, const Gauge *gauge, const Claim *claim, Nanos now);

/* Whether its latest grant was cut for want of cores. Any thread. */
bool staffing_lacks_cores(const Executor *executor);

/* Moves shards, if one lane has too much. `n_needed` is the latest grant's. */
void staffing_balance(const Staffing *staffing, const Gauge *gauge, uint32_t n_needed);
