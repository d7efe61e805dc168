/* Which lane of an executor is home to which shard. */
#pragma once

#include <stdint.h>

typedef struct {
    double cost;   /* the part of a lane that it takes */
    uint32_t home; /* a lane's number */
} Burden;

typedef struct {
    uint32_t n_evicted;  /* shards of lanes that are no more */
    uint32_t n_shed;     /* shards of lanes that had too much */
    double worst_before; /* the cost on the busiest lane, once the evicted had been housed */
    double worst_after;
    double mean;
} Balancing;

/* Gives the shards whose home is `n_lanes` or more another, and then, if one lane has clearly too much, moves
 * as few more as even the lanes out. No shard moves twice. */
Balancing balance_shards(Burden *shards, uint32_t n_shards, uint32_t n_lanes);
