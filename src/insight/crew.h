/* A topology's workers, one by one, as `bora status` shows them. `workers` are as in the answer of
 * boraWorkers, or from sampled_workers. The caller owns the results. */
#pragma once

#include "base/conf.h"

/* A table, and then a line for each problem, earlier failure and link that is down. */
char *crew_text(json_object *workers, bool is_bora);

json_object *crew_json(json_object *workers, bool is_bora);
