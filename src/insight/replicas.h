/* How the replicas of a topology with a delay bound are doing. The caller owns each result. */
#pragma once

#include "base/conf.h"

/* `workers` are the entries of boraWorkers. It is NULL for a topology with no delay bound. Otherwise it has
 * the entries of availability/chorus.h from all of them, by task and replica. Each gains its "host" and
 * "port", and a "remark" that may be null. Its "stable_before" is text, or null at the end. */
json_object *replicas_summary(json_object *workers);

/* The same for a terminal, in whole lines. */
char *replicas_text(json_object *summary);
