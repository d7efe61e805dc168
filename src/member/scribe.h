/* Writes workers' errors and statistics to ZooKeeper, where masters read them. It is called on the main
 * context, and never blocks. Nothing is written for a topology that ZooKeeper no longer has. */
#pragma once

#include "member/catalog.h"
#include "store/store.h"
#include "store/zoo.h"
#include "supervisor/roster.h"

/* Errors wait for ZooKeeper while it is away. Beyond this many, the oldest are left to the workers' logs. */
#define SCRIBE_BACKLOG 256

typedef struct Scribe Scribe;

/* It lasts as long as the process, and so must `zoo`. */
Scribe *scribe_new(Zoo *zoo, GError **error);

/* The record is copied. A NULL component stands for the worker itself. */
void scribe_report_error(Scribe *scribe, const char *topology_id, const ErrorRecord *record);

/* Asks the worker for its counts, and writes them. Returns false, doing nothing, while the slot's last are
 * still under way. */
bool scribe_report_stats(Scribe *scribe, const char *node, const WorkerReport *worker, Edition *edition);

/* The blocking parts. */
bool scribe_write_error(Zoo *zoo, const char *topology_id, const ErrorRecord *record, GError **error);

/* A WireWorkerStats of a worker's `answer` to "streams". `executors` holds TaskRange. */
void *scribe_new_stats(const char *topology_id, const Topology *topology, const GArray *executors,
                       json_object *answer);
