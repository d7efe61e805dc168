/* One other worker, and what waits to be sent to it. Private to the mesh. */
#pragma once

#include "base/log.h"
#include "net/crowding.h"
#include "net/mesh.h"
#include "net/session.h"

typedef struct {
    Session session;
    Exports held;  /* outlasts a loss, but for its credit: nothing here has been sent */
    Recall recall; /* the same */
    Crowding *crowding;

    unsigned losses;
    Nanos lost_at;      /* the latest of them */
    char *trouble;      /* why the link is down */
    Nanos complain_at;  /* NEVER while it is up, and once that has been said */
    bool says_replaced; /* in its latest word */
} Peer;

struct Mesh {
    Engine *engine;
    Atlas *atlas;
    Wires wires;
    Nanos timeout;
    Random random;
    Peer *peers;   /* by rank. This worker's own holds what is for tasks that have no slot */
    Exports taken; /* scratch, as are these three */
    Buffer frame;
    Buffer notes;
    Buffer news;
    Throttle refusals;
};

/* Starts a frame for the peer, or for a stranger if that is NULL. */
void peer_begin_frame(const Mesh *mesh, const Peer *peer, FrameKind kind, uint32_t number, Buffer *frame,
                      Nanos now);

/* Empties `exports` into what each peer holds. */
void peer_sort_exports(Mesh *mesh, Exports *exports);

/* Sends all that is held, on a link that is up. Returns false if the wire refused. */
bool peer_send_held(Mesh *mesh, uint32_t rank, Nanos now);
