/* How far a topology's logical time has come, and what holds it back. The caller owns each result. */
#pragma once

#include "base/conf.h"

/* `workers` are the entries of boraWorkers. It is NULL for a topology with no logical time.
 *
 *   {"frontiers": [{"id",        of each bolt, as the worker that is furthest behind sees it
 *       "time", "still_ms",      as in "7.2"; null once nothing more can come
 *       "held_by", "tasks",      the component that sets it, and some of its tasks that do
 *       "reason"}],              a clause
 *    "updates_sent", "messages_sent"} */
json_object *holdups_summary(json_object *workers);

/* The same for a terminal, in whole lines. */
char *holdups_text(json_object *summary);
