/* A page in Prometheus's text format. Samples may be added in any order: each goes to its family. */
#pragma once

#include "engine/latencies.h"

#include <glib.h>

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

typedef enum {
#define METRIC(id, name, type, help) METRIC_##id,
#include "web/metrics.def"
#undef METRIC
    METRIC_COUNT,
} Metric;

/* A zeroed one is empty. */
typedef struct {
    GString *families[METRIC_COUNT];
} Exposition;

/* Labels are kept as they are written between the braces, and "" is none. This returns `labels` with one
 * more, whose value is anyone's bytes. The caller frees the result. */
char *labels_with(const char *labels, const char *name, const char *value);

/* The same with a number. */
char *labels_with_number(const char *labels, const char *name, int64_t value);

void expose(Exposition *page, Metric metric, const char *labels, double value);

/* For a part of a histogram or a summary, such as "_count". */
void expose_part(Exposition *page, Metric metric, const char *suffix, const char *labels, double value);

void expose_latencies(Exposition *page, Metric metric, const char *labels, const Latencies *latencies,
                      Nanos sum);

/* The whole text, for the caller to own. It leaves the page empty. */
GString *exposition_finish(Exposition *page);
