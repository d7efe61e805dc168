/* Decides which nodes and workers have fallen silent. It does no I/O and reads no clock.
 *
 * In each round the caller asks about every node and worker that it knows, and then ends the round. Those
 * that it did not ask about are forgotten.
 *
 * Nobody is silent until some other heartbeat has come after its deadline. So a master that hears nothing
 * moves nothing, and no timer is needed.
 *
 * A worker that keeps crashing is as silent as one on a broken machine, and only moving it tells them apart.
 * So each move for silence doubles the time that the worker is given, until it has beaten steadily. */
#pragma once

#include "base/clock.h"
#include "topology/layout.h"

/* What a node says of one executor. */
typedef struct {
    const char *topology_id;
    int64_t first_task;
    int64_t time_secs; /* by the node's clock; only a change counts as a sign of life */
} Beat;

typedef struct {
    Nanos launch;  /* for a worker to start */
    Nanos silence; /* between two heartbeats */
} Patience;

typedef enum {
    HEALTH_SOUND,
    HEALTH_SUSPECT, /* a worker lately fell silent there */
    HEALTH_SILENT,
} Health;

typedef struct Liveness Liveness;

/* Nobody is found silent until liveness_excuse has been called. */
Liveness *liveness_new(Patience patience);
void liveness_free(Liveness *liveness);

/* The listener may have been deaf: everyone has from `from` on to be heard. */
void liveness_excuse(Liveness *liveness, Nanos from);

/* Returns whether to have a round, because a silence has ended or may have begun. */
bool liveness_hear(Liveness *liveness, const char *node, const Beat *beats, size_t n_beats, Nanos now);

Health liveness_of_node(Liveness *liveness, const char *node, Nanos now);

typedef struct {
    const char *topology_id;
    int revision;
    Nanos silence; /* the topology's own limit, which counts if it is the longer */
    const Site *site;
} Watched;

bool liveness_is_silent(Liveness *liveness, const Watched *worker, Nanos now);

void liveness_end_round(Liveness *liveness);
