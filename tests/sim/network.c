#include "sim/network.h"

#define REDIAL (50 * MILLISECOND)

typedef struct {
    enum {
        PACKET_FRAME,
        PACKET_CONNECTED,
        PACKET_DISCONNECTED
    } kind;
    Nanos due;
    Buffer bytes;
} Packet;

typedef struct {
    Endpoint *dialler;  /* NULL once it has hung up or died; what it had sent may still arrive */
    Endpoint *listener; /* NULL until it connects */
    int from;
    int to;
    uint32_t rank;
    Wire wire;
    Nanos dial_at;
    GQueue out;
    GQueue back;
} Connection;

static void packet_free(void *pointer)
{
    buffer_clear(&((Packet *)pointer)->bytes);
    g_free(pointer);
}

static void connection_free(void *pointer)
{
    Connection *connection = pointer;
    g_queue_clear_full(&connection->out, packet_free);
    g_queue_clear_full(&connection->back, packet_free);
    g_free(connection);
}

void network_init(Network *network, Model *model)
{
    *network = (Network){.model = model, .connections = g_ptr_array_new_with_free_func(connection_free)};
}

void network_clear(Network *network)
{
    g_ptr_array_unref(network->connections);
}

static void post(Network *network, GQueue *queue, int kind, const Buffer *frame, Endpoint *receiver)
{
    Packet *packet = g_new(Packet, 1);
    *packet = (Packet){.kind = kind, .due = network->model->now + model_delay(network->model)};
    if (frame != NULL)
        buffer_append(&packet->bytes, frame->data, frame->length);
    g_queue_push_tail(queue, packet);
    if (receiver != NULL)
        receiver->actor.wake_at = MIN(receiver->actor.wake_at, packet->due);
}

static void disconnect(Network *network, Connection *connection)
{
    g_queue_clear_full(&connection->out, packet_free);
    connection->listener = NULL;
    connection->dial_at = network->model->now + (model_chance(network->model, 2) ? REDIAL : 0);
    post(network, &connection->back, PACKET_DISCONNECTED, NULL, connection->dialler);
}

/* ---- Wires ---- */

static void hang_up(Network *network, Connection *connection)
{
    connection->dialler = NULL;
    while (connection->out.length > 0 && (connection->listener == NULL || model_chance(network->model, 2)))
        packet_free(g_queue_pop_tail(&connection->out));
}

static void dial(void *pointer, uint32_t rank, const Site *site)
{
    Endpoint *self = pointer;
    GPtrArray *connections = self->network->connections;
    for (unsigned i = 0; i < connections->len; i++) {
        Connection *connection = connections->pdata[i];
        if (connection->dialler == self && connection->rank == rank)
            hang_up(self->network, connection);
    }
    for (Wire wire = WIRE_PULSE; site != NULL && wire <= WIRE_DATA; wire++) {
        Connection fresh = {
            .dialler = self, .from = self->port, .to = site->port, .rank = rank, .wire = wire};
        g_ptr_array_add(connections, g_memdup2(&fresh, sizeof fresh));
    }
    self->actor.wake_at = self->actor.model->now;
}

static bool send_frame(void *pointer, uint32_t rank, Wire wire, const Buffer *frame)
{
    Endpoint *self = pointer;
    for (unsigned i = 0; i < self->network->connections->len; i++) {
        Connection *connection = self->network->connections->pdata[i];
        if (connection->dialler == self && connection->rank == rank && connection->wire == wire &&
            (connection->listener != NULL || wire == WIRE_DATA))
            post(self->network, &connection->out, PACKET_FRAME, frame, connection->listener);
    }
    return true;
}

static void complain(void *pointer, const char *message)
{
    model_fail(((Endpoint *)pointer)->actor.model, __FILE__, __LINE__, message);
}

/* ---- An endpoint's thread ---- */

static bool has_come(Endpoint *self, const Connection *connection, Nanos time)
{
    time = MAX(time, self->network->cut_until[connection->from][connection->to]);
    if (time > self->actor.model->now)
        self->actor.wake_at = MIN(self->actor.wake_at, time);
    return time <= self->actor.model->now;
}

static Packet *take_due(Endpoint *self, const Connection *connection, GQueue *queue)
{
    const Packet *head = g_queue_peek_head(queue);
    return head != NULL && has_come(self, connection, head->due) ? g_queue_pop_head(queue) : NULL;
}

static void serve_as_listener(Endpoint *self, Connection *connection)
{
    Buffer reply = {0};
    for (Packet *packet; (packet = take_due(self, connection, &connection->out)) != NULL;
         packet_free(packet)) {
        mesh_receive(self->mesh, packet->bytes.data, packet->bytes.length, &reply, self->actor.model->now);
        if (reply.length > 0)
            post(self->network, &connection->back, PACKET_FRAME, &reply, connection->dialler);
    }
    buffer_clear(&reply);
}

static void try_to_connect(Endpoint *self, Connection *connection)
{
    Nanos now = self->actor.model->now;
    connection->listener = self->network->listeners[connection->to];
    connection->dial_at = now + REDIAL;
    self->actor.wake_at = MIN(self->actor.wake_at, connection->dial_at);
    if (connection->listener == NULL)
        return;
    connection->listener->actor.wake_at = now;
    post(self->network, &connection->back, PACKET_CONNECTED, NULL, self);
}

static void serve_as_dialler(Endpoint *self, Connection *connection)
{
    Nanos now = self->actor.model->now;
    if (connection->listener == NULL && has_come(self, connection, connection->dial_at))
        try_to_connect(self, connection);
    for (Packet *packet;
         connection->dialler == self && (packet = take_due(self, connection, &connection->back)) != NULL;
         packet_free(packet)) {
        if (packet->kind == PACKET_FRAME)
            mesh_receive_reply(self->mesh, connection->rank, packet->bytes.data, packet->bytes.length, now);
        else
            (packet->kind == PACKET_CONNECTED ? mesh_connected : mesh_disconnected)(self->mesh,
                                                                                    connection->rank, now);
    }
}

static void step(Actor *actor)
{
    Endpoint *self = (Endpoint *)actor;
    GPtrArray *connections = self->network->connections;
    Nanos now = actor->model->now;
    actor->wake_at = NEVER;
    if (self->next_atlas != NULL && now >= self->next_atlas_at)
        mesh_follow(self->mesh, g_steal_pointer(&self->next_atlas), now);
    for (unsigned i = 0; i < connections->len; i++) {
        Connection *connection = connections->pdata[i];
        if (connection->listener == self)
            serve_as_listener(self, connection);
        if (connection->dialler == self)
            serve_as_dialler(self, connection);
        if (connection->dialler == NULL && connection->out.length == 0)
            g_ptr_array_remove_index(connections, i--);
    }
    Nanos deadline = mesh_advance(self->mesh, now);
    actor->wake_at =
        MIN(actor->wake_at, MIN(deadline, self->next_atlas != NULL ? self->next_atlas_at : NEVER));
}

static void free_endpoint(Actor *actor)
{
    Endpoint *self = (Endpoint *)actor;
    Network *network = self->network;
    network->listeners[self->port] = NULL;
    for (unsigned i = 0; i < network->connections->len; i++) {
        Connection *connection = network->connections->pdata[i];
        if (connection->dialler == self)
            hang_up(network, connection);
        if (connection->listener == self)
            disconnect(network, connection);
    }
    g_clear_pointer(&self->next_atlas, atlas_free);
    mesh_free(self->mesh);
    g_free(self);
}

Endpoint *endpoint_new(Network *network, Engine *engine, Atlas *atlas, int port)
{
    Model *model = network->model;
    Endpoint *self = g_new(Endpoint, 1);
    *self = (Endpoint){.actor = {model, &engine->border->waker, model->now, step, free_endpoint},
                       .network = network,
                       .port = port,
                       .engine = engine};
    network->listeners[port] = self;
    self->mesh = mesh_new(engine, atlas, (Wires){dial, send_frame, complain, self, NULL}, SIM_LINK_TIMEOUT,
                          random_next(&model->random), model->now);
    return self;
}

void endpoint_tell(Endpoint *endpoint, Atlas *atlas, Nanos delay)
{
    g_clear_pointer(&endpoint->next_atlas, atlas_free);
    endpoint->next_atlas = atlas;
    endpoint->next_atlas_at = endpoint->actor.model->now + delay;
    endpoint->actor.wake_at = MIN(endpoint->actor.wake_at, endpoint->next_atlas_at);
}

void network_cut(Network *network, int one, int other, Nanos duration)
{
    Nanos until = MAX(network->cut_until[one][other], network->model->now + duration);
    network->cut_until[one][other] = network->cut_until[other][one] = until;
}

bool network_break(Network *network, int from, int to)
{
    Wire wire = model_chance(network->model, 3) ? WIRE_PULSE : WIRE_DATA;
    for (unsigned i = 0; i < network->connections->len; i++) {
        Connection *connection = network->connections->pdata[i];
        if (connection->from == from && connection->to == to && connection->wire == wire &&
            connection->dialler != NULL && connection->listener != NULL) {
            disconnect(network, connection);
            return true;
        }
    }
    return false;
}
