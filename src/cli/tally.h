/* A line for each component, from a worker's answer to "components". */
#pragma once

#include "base/conf.h"

/* Rates, latency and load are since `earlier`, an answer of the same worker, or if that is NULL since its
 * start. The caller frees the result. */
char *tally_text(json_object *answer, json_object *earlier);
