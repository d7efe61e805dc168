/* Workers' counts, added up as Storm adds them up. It does no I/O and reads no clock. */
#pragma once

#include "topology/topology.h"

typedef enum {
    WINDOW_10_MINUTES,
    WINDOW_3_HOURS,
    WINDOW_1_DAY,
    WINDOW_ALL_TIME,
    WINDOW_KINDS,
} Window;

/* Storm's names, such as "600" and ":all-time". The error is ERROR_INVALID. */
const char *window_name(Window window);
bool window_parse(const char *name, Window *window, GError **error);

typedef struct {
    int64_t emitted;
    int64_t transferred;
    int64_t executed;
    int64_t acked;
    int64_t failed;

    /* For the two means below. */
    double busy_ms;
    double weighted_latency_ms;
    int64_t latency_weight;
} Counts;

/* Each is 0 where there is nothing to average. The latency is a spout's complete latency, in which each
 * stream weighs what it has acked, or a bolt's process latency, in which each weighs what it has executed. */
double counts_execute_ms(const Counts *counts);
double counts_latency_ms(const Counts *counts);

/* The names are borrowed from the topology. */
typedef struct {
    const char *source; /* NULL for an output */
    const char *stream;
    Counts counts;
} StreamCounts;

/* Some or all of one component's executors. */
typedef struct {
    const Component *component;
    uint32_t first_executor;
    uint32_t n_executors;
} Scope;

Scope scope_of_component(const Component *component);
Scope scope_of_executor(const Component *component, uint32_t executor);

typedef struct Statistics Statistics;

/* `answer` is a worker's to "streams" (worker/query.h), or NULL to have every count 0. Rows that do not fit
 * the topology are left out: a worker may be from before a rebalance. The topology must outlive the result.
 */
Statistics *statistics_new(const Topology *topology, json_object *answer);
void statistics_free(Statistics *statistics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Statistics, statistics_free)

/* Adds another worker's answer, which may be NULL. Only the rows of `executors`, TaskRanges, count, or all if
 * that is NULL: a worker that is about to be replaced still has tasks that are now another's. */
void statistics_add(Statistics *statistics, json_object *answer, const GArray *executors);

Counts statistics_total(const Statistics *statistics, Scope scope, Window window);

/* StreamCounts, for the caller to own: each output that the user declared, and each input that has counted
 * anything. */
GArray *statistics_by_stream(const Statistics *statistics, Scope scope, Window window);

/* The share of the last 10 minutes that the busiest of these bolt executors spent executing. */
double statistics_capacity(const Statistics *statistics, Scope scope);

/* What every component has emitted and transferred, with the spouts' acks, fails and latency. */
Counts statistics_of_topology(const Statistics *statistics, Window window);
