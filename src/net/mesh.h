/* One worker's links to all the others of its topology: frames and the time in, frames out. It does no I/O
 * but through its Wires, and reads no clock. One thread at a time may call. */
#pragma once

#include "engine/engine.h"
#include "net/atlas.h"

typedef enum {
    WIRE_PULSE, /* probes, which no backlog of cargo can delay */
    WIRE_DATA,
} Wire;

typedef enum {
    LINK_OPENED,
    LINK_LOST,   /* the other worker may still be running */
    LINK_CLOSED, /* by its machine */
} LinkNews;

/* In a topology that recovers, all that tasks send crosses as a warden's letters, which the mesh does not
 * read. */
typedef struct {
    void (*hear_link)(void *context, uint32_t rank, LinkNews news);
    /* The next that wait for a link that is up, borrowed until the next call; or nothing. */
    Span (*take)(void *context, uint32_t rank);
    /* Returns false if they are malformed. */
    bool (*receive)(void *context, uint32_t rank, Span letters);
    void *context;
} Courier;

/* Two connections to each peer, by rank. They keep order, but may break. None of these calls the mesh. */
typedef struct {
    /* Drops the connections, with all that is on them, and dials `site` afresh unless it is NULL. */
    void (*dial)(void *context, uint32_t rank, const Site *site);
    /* Copies the frame. Returns false if cargo cannot be queued; a probe may just be dropped. */
    bool (*send)(void *context, uint32_t rank, Wire wire, const Buffer *frame);
    /* A link has been down for so long that the topology's owner should know. */
    void (*complain)(void *context, const char *message);
    void *context;
    const Courier *courier; /* NULL unless the engine has a warden */
} Wires;

typedef struct Mesh Mesh;

/* Borrows the engine, which has a border, and takes the atlas. The seed must differ for each process. */
Mesh *mesh_new(Engine *engine, Atlas *atlas, Wires wires, Nanos timeout, uint64_t seed, Nanos now);
void mesh_free(Mesh *mesh);

/* Takes a later atlas, in which this worker has the same tasks. */
void mesh_follow(Mesh *mesh, Atlas *atlas, Nanos now);

/* A frame came to this worker's port. `reply` gets what to send back on the same connection, if anything. */
void mesh_receive(Mesh *mesh, const void *frame, size_t size, Buffer *reply, Nanos now);

/* Events of the connections to one peer. */
void mesh_receive_reply(Mesh *mesh, uint32_t rank, const void *frame, size_t size, Nanos now);
void mesh_connected(Mesh *mesh, uint32_t rank, Nanos now);
void mesh_disconnected(Mesh *mesh, uint32_t rank, Nanos now);
void mesh_cannot_dial(Mesh *mesh, uint32_t rank, const char *cause);

/* Sends what waits at the border, and does what is due. Returns when to call again, unless there is an event
 * or the border's waker wakes. */
Nanos mesh_advance(Mesh *mesh, Nanos now);

/* The "links" of worker/query.h, which the caller owns. */
json_object *mesh_describe(const Mesh *mesh);
