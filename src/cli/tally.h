/* A line for each component, from a worker's answer to "components". */
#pragma once

#include "base/conf.h"

/* Rates, latency and load are since `earlier`, an answer of the same worker, or if that is NULL since its
 * start. The caller frees the result. */
char *tally_text(json_object *answer, json_object *earlier);

/* The same figures for a program: the answer's components, with "per_second", "busy" from 0 to 1, and if
 * there was a sample "latency_ms". The caller owns the list, which is empty for a NULL answer. */
json_object *tally_components(json_object *answer, json_object *earlier);

/* Such a list as --json prints it: the documented members, and no others. The caller owns it. */
json_object *tally_json(json_object *components);
