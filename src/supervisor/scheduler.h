/* Divides this machine's cores among its topologies, and grants them to their elastic executors, on the main
 * context. It keeps nothing but each worker's latest petition and answer, so a new supervisor carries on
 * where the last left off. */
#pragma once

#include "supervisor/watch.h"

typedef struct Scheduler Scheduler;

/* Borrows the settings. */
Scheduler *scheduler_new(json_object *settings);
void scheduler_free(Scheduler *scheduler);

/* Takes the body of a MESSAGE_CLAIMS, which it borrows. It answers over the watch, until that is forgotten.
 */
void scheduler_hear(Scheduler *scheduler, Watch *watch, const char *topology_id, json_object *body);

/* The answer to "cores" of desk.h, for the caller to own. Any thread may call. It reads files. */
json_object *scheduler_describe(Scheduler *scheduler);

/* The worker's lanes are there for others. The watch may be NULL, or unknown. */
void scheduler_forget(Scheduler *scheduler, Watch *watch);
