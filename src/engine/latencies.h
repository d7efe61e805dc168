/* How many latencies fell in each of some fixed buckets. Every worker has the same buckets, so counts can be
 * added and subtracted exactly.
 *
 * Each decade from 10 ns to 1,000 s has 20, whose edges are round decimal numbers. A bucket includes its
 * upper edge, as Prometheus's do. The first and the last also take whatever is beyond them. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

#define LATENCY_DECADES 11
#define BUCKETS_PER_DECADE 20
#define LATENCY_BUCKETS (LATENCY_DECADES * BUCKETS_PER_DECADE)

typedef struct {
    uint64_t counts[LATENCY_DECADES * BUCKETS_PER_DECADE];
} Latencies;

unsigned latency_bucket(Nanos latency);

/* A bucket's lower edge, which is the upper edge of the one before. It may be LATENCY_BUCKETS. */
Nanos latency_edge(unsigned bucket);

/* The latency that `share` of them do not exceed, to within 7%. Returns false if there are none. */
bool latencies_percentile(const Latencies *latencies, double share, double *nanos);

/* Leaves 0 where `earlier` has more. */
void latencies_subtract(Latencies *latencies, const Latencies *earlier);

/* Numbers between spaces: the first bucket in use, and the counts from it to the last in use. It is empty if
 * there are none. The caller frees it. */
char *latencies_text(const Latencies *latencies);

/* Adds such a text, as far as it is well formed. */
void latencies_add_text(Latencies *latencies, const char *text);
