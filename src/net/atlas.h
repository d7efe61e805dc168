/* A layout, as the links need it: the workers that run users' tasks, ranked by the first of those. Workers
 * whose `division` is equal agree on every rank. */
#pragma once

#include "net/frame.h"
#include "topology/layout.h"

#define ATLAS_NOWHERE UINT32_MAX

typedef struct {
    const Site *site;
    uint32_t first_task;
    Claim claim;
} Station;

typedef struct {
    Layout *layout;
    uint64_t topology; /* its fingerprint */
    Station *stations;
    uint32_t n_stations;
    uint32_t self;
    uint32_t *rank_of_task; /* ATLAS_NOWHERE for a system task, or one that waits for a slot */
    uint32_t n_tasks;
} Atlas;

/* Takes the layout, in which this node and port have a user's task. */
Atlas *atlas_new(const Topology *topology, const char *topology_id, Layout *layout, const char *node,
                 int port);
void atlas_free(Atlas *atlas);

/* Any number will do. */
static inline uint32_t atlas_rank(const Atlas *atlas, uint32_t task)
{
    return task <= atlas->n_tasks ? atlas->rank_of_task[task] : ATLAS_NOWHERE;
}

/* The worker's bit in a tree's visits. Beyond 64 workers several share one, and fail each other's trees. */
static inline uint64_t atlas_bit(uint32_t rank)
{
    return (uint64_t)1 << rank % 64;
}

/* Why the sender of a probe or an answer is not the peer that this atlas has for its task, or 0 if it is. */
Refusal atlas_judge(const Atlas *atlas, const FrameHeader *header, const Claim *claim);

/* Of `id`, and of all that gives a task, a stream or a channel its number. Savepoints store it. */
uint64_t atlas_fingerprint(const Topology *topology, const char *id);
