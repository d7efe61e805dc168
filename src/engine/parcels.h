/* Emitting and acking in bulk, for a host that gathers those. Its task must not be one for which
 * route_may_refuse.
 *
 * Here an Anchor stands for an edge that its tree waits for, and that nobody else will ack. With root 0 it is
 * none. */
#pragma once

#include "engine/outbox.h"

/* An emit: the tasks that it reaches share its edge. */
typedef struct {
    Anchor anchor;
    uint32_t offset;  /* of its values, which directly follow those of the parcel before it */
    uint32_t message; /* of a root */
} Parcel;

/* Starts a tree for each parcel, and gives it the edge. With no ackers, each outcome is an ack at once. Only
 * the task's lane may call it, or the flusher while that is inside user code. */
void parcels_begin_trees(Outbox *outbox, uint32_t stream, Parcel *parcels, uint32_t count, Nanos now);

/* Makes two edges of one. */
static inline Anchor parcels_share_edge(Outbox *outbox, Anchor *whole)
{
    if (whole->root == 0)
        return (Anchor){0};
    uint64_t edge = random_next(&outbox->random);
    whole->edge ^= edge;
    return (Anchor){whole->root, edge};
}

void parcels_emit(Outbox *outbox, uint32_t stream, const Parcel *parcels, uint32_t count,
                  const uint8_t *values, Nanos now);

/* None may have root 0. */
void parcels_ack_edges(Outbox *outbox, const Anchor *edges, uint32_t count, Nanos now);
