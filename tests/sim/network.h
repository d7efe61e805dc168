/* Workers with real meshes, on wires that behave as ZeroMQ's do: they keep order, reconnect by themselves to
 * whoever holds the port next, and lose what was on its way when they break. */
#pragma once

#include "net/mesh.h"
#include "sim/actor.h"

#define SIM_LINK_TIMEOUT (2 * SECOND)
#define SIM_MOST_PORTS 16

typedef struct {
    Model *model;
    GPtrArray *connections;
    struct Endpoint *listeners[SIM_MOST_PORTS];
    Nanos cut_until[SIM_MOST_PORTS][SIM_MOST_PORTS];
} Network;

/* The thread that carries one worker's links. */
typedef struct Endpoint {
    Actor actor;
    Network *network;
    int port;
    Engine *engine;
    Mesh *mesh;
    Atlas *next_atlas; /* it comes at `next_atlas_at` */
    Nanos next_atlas_at;
} Endpoint;

void network_init(Network *network, Model *model);
void network_clear(Network *network);

/* Freeing its actor is the worker's death. */
Endpoint *endpoint_new(Network *network, Engine *engine, Atlas *atlas, int port);
void endpoint_tell(Endpoint *endpoint, Atlas *atlas, Nanos delay);

/* Nothing passes between the two ports for a while. */
void network_cut(Network *network, int one, int other, Nanos duration);

/* Resets one of the connections from a port to another. Returns false if there is none. */
bool network_break(Network *network, int from, int to);
