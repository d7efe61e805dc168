/* A line for each component, from workers' answers to "components". */
#pragma once

#include "base/conf.h"

/* Rates, latency and load are since `earlier`, an answer of the same worker, or if that is NULL since its
 * start. The caller frees the result. */
char *tally_text(json_object *answer, json_object *earlier);

/* The same figures for a program: the answer's components, with "per_second", "emitted_per_second",
 * "acked_per_second", "failed_per_second", "shed_per_second", "busy" from 0 to 1, and if there was a sample
 * "latency_ms", "latency_p50_ms", "latency_p95_ms" and "latency_p99_ms". The caller owns the list, which is
 * empty for a NULL answer. */
json_object *tally_components(json_object *answer, json_object *earlier);

/* The same list for a whole topology, as in the answer of boraWorkers. Each worker's rates are its own, so
 * one that restarts does not upset the sum. "counted_tasks" are those whose workers answered, and a component
 * with none has no figures. The list is empty if no worker answered. `earlier` may be NULL. */
json_object *tally_sum(json_object *topology, json_object *earlier);

/* The spouts of such a list together, as one element without an "id". It has no figures if its
 * "counted_tasks" is 0. The caller owns it. */
json_object *tally_spouts(json_object *components);

/* The "figures" that this worker had in an earlier list of them; NULL unless the same process answered. */
json_object *tally_earlier(json_object *worker, json_object *earlier_workers);

/* Of a component in a worker's answer: how many of its calls can be under way at once, in lanes or in
 * processes, and the member that has the time that those have spent. */
int64_t tally_servers(json_object *component);
const char *tally_busy_key(json_object *component);

/* Such a list as a table, which the caller frees. */
char *tally_table(json_object *components);

/* Such a list as --json prints it: the documented members, and no others. The caller owns it. */
json_object *tally_json(json_object *components);
