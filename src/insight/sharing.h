/* A topology's share of each machine that it runs on. The caller owns the results. */
#pragma once

#include "base/conf.h"

/* `workers` are as in the answer of boraWorkers. The result has an object for each machine on which some have
 * answered, with figures in cores:
 *
 *   {"topology", "host", "node", "weight", "used", "wanted",
 *    "cores", "rivals", "share",   null until its supervisor has said, and where that has fairness off
 *    "limit"}                      null unless it is paced */
json_object *sharing_json(const char *topology, json_object *workers);

/* Of such objects, a table of those that have rivals, by host. NULL if none has. */
char *sharing_text(json_object *shares);
