/* A large cluster whose work grows with its nodes, for measuring the schedule. */
#pragma once

#include "nimbus/schedule.h"

#define CROWD_WORKERS_PER_NODE 3
#define CROWD_EXECUTORS_PER_WORKER 5

typedef struct {
    Schedule *schedule;
    GPtrArray *nodes;
    GPtrArray *topologies;
} Crowd;

/* One topology has a worker for each node. The others have ten workers each, and half of them reserve memory.
 */
void crowd_init(Crowd *crowd, unsigned n_nodes);
void crowd_clear(Crowd *crowd);

/* Each is a whole event, down to the round that finds nothing more to do. They return the records written. */
unsigned crowd_place_all(Crowd *crowd);
unsigned crowd_idle(Crowd *crowd);
unsigned crowd_lose_node(Crowd *crowd);
unsigned crowd_rebalance_largest(Crowd *crowd);
