/* What the workers of a topology that sheds load say of that. The caller owns each result. */
#pragma once

#include "base/conf.h"

/* `workers` are the entries of boraWorkers, and `components` their tally_sum. It is NULL for a topology with
 * no bound.
 *
 *   {"bound_ms", "level": the widest that any worker goes by, "shed", "shed_per_second",
 *    "bolts": [{"id", "shed", "shed_per_second", "kept": the share of late}],   those that have dropped any
 *    "late": [{"id", "drops", "lacks"}]} */
json_object *drops_summary(json_object *workers, json_object *components);

/* The same for a terminal, in whole lines. */
char *drops_text(json_object *summary);
