/* Simulated time, and ZooKeeper: sessions, the two kinds of ephemeral znode, and fenced writes. */
#include "sim/cluster.h"

#include <check.h>

#define ZOOKEEPER_TICK (500 * MILLISECOND)

/* ---- Time ---- */

typedef struct {
    Nanos time;
    uint64_t number;
    Handler handler;
    void *subject;
    const unsigned *life;
    unsigned life_then;
    GArray *cargo;
} Event;

static bool comes_before(const Event *one, const Event *other)
{
    return one->time != other->time ? one->time < other->time : one->number < other->number;
}

void world_post(World *world, Nanos delay, Handler handler, void *subject, const unsigned *life,
                GArray *cargo)
{
    Event event = {
        world->now + delay, world->n_posted++, handler, subject, life, life != NULL ? *life : 0, cargo};
    unsigned at = world->events->len;
    Event *heap = (Event *)g_array_append_val(world->events, event)->data;
    for (; at > 0 && comes_before(&event, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = event;
}

static Event take_event(World *world)
{
    Event *heap = (Event *)world->events->data;
    unsigned size = world->events->len - 1;
    Event first = heap[0];
    unsigned at = 0;
    for (unsigned child; (child = 2 * at + 1) < size; at = child) {
        child += child + 1 < size && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &heap[size]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[size];
    g_array_set_size(world->events, size);
    return first;
}

void world_run(World *world, Nanos duration)
{
    Nanos end = world->now + duration;
    while (g_array_index(world->events, Event, 0).time < end) {
        Event event = take_event(world);
        world->now = event.time;
        if (event.life == NULL || *event.life == event.life_then)
            event.handler(world, event.subject, event.cargo);
        g_clear_pointer(&event.cargo, g_array_unref);
    }
    world->now = end;
}

uint32_t world_below(World *world, uint32_t bound)
{
    return random_below(&world->random, bound);
}

Nanos world_delay(World *world)
{
    return 1 + world_below(world, world_below(world, 4) == 0 ? SIM_LONGEST_DELAY : 5 * MILLISECOND);
}

void world_fail(const World *world, const char *file, int line, const char *condition)
{
    ck_abort_msg("seed %" G_GUINT64_FORMAT " with %u nodes, at %.3f s: %s:%d: %s", world->seed,
                 world->n_hosts, (double)world->now / SECOND, file, line, condition);
    abort();
}

Stored *world_topology(const World *world, const char *id)
{
    return world->stored->pdata[atoi(id)];
}

Host *world_host(const World *world, const char *id)
{
    return &world->hosts[atoi(id)];
}

/* ---- ZooKeeper ---- */

static bool can_dial(const World *world, const Session *session)
{
    return world->now >= world->zookeeper_down_until && world->now >= session->cut_until;
}

bool zookeeper_reaches(const World *world, const Session *session)
{
    return can_dial(world, session) && session->has_session && session->is_connected;
}

static void tell_chiefs(World *world, bool of_nodes)
{
    for (Chief *chief = world->chiefs; chief < world->chiefs + SIM_MASTERS; chief++) {
        chief->has_stale_nodes |= of_nodes;
        chief_wake(world, chief, world_delay(world));
    }
}

void zookeeper_register(World *world, Host *host)
{
    if (!host->is_registered)
        tell_chiefs(world, true);
    host->is_registered = true;
}

void zookeeper_expire_host(World *world, Host *host)
{
    world->tally->expiries++;
    host->session.has_session = host->is_registered = false;
    tell_chiefs(world, true);
}

void zookeeper_expire_chief(World *world, Chief *chief)
{
    world->tally->expiries++;
    chief->session.has_session = false;
    chief->ticket = 0;
    tell_chiefs(world, false);
}

int zookeeper_place(const World *world, const Chief *chief)
{
    int place = 0;
    for (const Chief *other = world->chiefs; other < world->chiefs + SIM_MASTERS; other++)
        place += other->ticket != 0 && other->ticket < chief->ticket;
    return chief->ticket != 0 ? place : ELECTION_NO_TICKET;
}

/* Returns whether the process has just noticed that it is connected, or that it is not. */
static bool keep_in_touch(World *world, Session *session)
{
    if (session->is_connected && !zookeeper_reaches(world, session)) {
        session->is_connected = false;
        return true;
    }
    if (!can_dial(world, session))
        return false;
    bool connects =
        !session->is_connected && (session->heard + SIM_SESSION / 2 < world->now || world_below(world, 2));
    if (connects)
        session->is_connected = session->has_session = true;
    if (session->is_connected)
        session->heard = world->now;
    return connects;
}

/* A server that starts again gives each session a whole time-out. */
static bool has_lapsed(const World *world, const Session *session)
{
    return session->has_session &&
           world->now - MAX(session->heard, world->zookeeper_down_until) > SIM_SESSION;
}

static void zookeeper_tick(World *world, G_GNUC_UNUSED void *subject, G_GNUC_UNUSED GArray *cargo)
{
    for (Host *host = world->hosts; host < world->hosts + world->n_hosts; host++) {
        if (has_lapsed(world, &host->session))
            zookeeper_expire_host(world, host);
        if (host->follower != NULL && keep_in_touch(world, &host->session))
            host_on_connection(world, host);
    }
    for (Chief *chief = world->chiefs; chief < world->chiefs + SIM_MASTERS; chief++) {
        if (has_lapsed(world, &chief->session))
            zookeeper_expire_chief(world, chief);
        if (world->now >= MAX(chief->down_until, chief->paused_until) &&
            keep_in_touch(world, &chief->session)) {
            chief->is_in_doubt = true;
            chief_wake(world, chief, 0);
        }
    }
    world_post(world, ZOOKEEPER_TICK, zookeeper_tick, NULL, NULL, NULL);
}

static void notify_hosts(World *world, const Layout *layout)
{
    for (unsigned i = 0; i < layout->sites->len; i++) {
        Host *host = world_host(world, ((const Site *)layout->sites->pdata[i])->node);
        world_post(world, world_delay(world), host_on_watch, host, &host->life, NULL);
        if (world->is_stormy && world_below(world, 3) == 0)
            world->tally->lost_pushes++;
        else
            world_post(world, world_below(world, 4000) * MILLISECOND, host_on_push, host, &host->life, NULL);
    }
}

static bool is_same_record(const TopologyRecord *one, const TopologyRecord *other)
{
    return one == NULL || other == NULL
               ? one == other
               : one->status == other->status && g_strcmp0(one->layout, other->layout) == 0;
}

/* The fence checks what store/fence.h does. That the writer then is the rightful leader, and knows what it
 * overwrites, is up to the election. */
bool zookeeper_write(World *world, Chief *chief, const TopologyRecord *before, const TopologyRecord *record)
{
    if (!zookeeper_reaches(world, &chief->session) || chief->ticket == 0 || chief->term != world->term) {
        world->tally->refused_writes++;
        chief->is_in_doubt = true;
        return false;
    }
    Stored *topology = world_topology(world, record != NULL ? record->id : before->id);
    CLUSTER_EXPECT(world, zookeeper_place(world, chief) == 0);
    CLUSTER_EXPECT(world, is_same_record(before, topology->record));
    notify_hosts(world, topology->layout);
    check_and_store(world, topology, record);
    notify_hosts(world, topology->layout);
    world->written = world->now;
    world->tally->writes++;

    bool is_answer_lost = world->is_stormy && world_below(world, 20 + world->n_hosts) == 0;
    world->tally->doubtful_writes += is_answer_lost;
    chief->is_in_doubt |= is_answer_lost;
    return !is_answer_lost;
}

/* ---- Beginning and end ---- */

static void stored_free(void *pointer)
{
    Stored *topology = pointer;
    g_clear_pointer(&topology->record, topology_record_free);
    g_clear_pointer(&topology->shape, shape_free);
    layout_free(topology->layout);
    g_free(topology);
}

static void host_init(World *world, Host *host)
{
    host->capacity = 4 + world_below(world, 12);
    host->record = (NodeRecord){.id = g_strdup_printf("%td", host - world->hosts),
                                .host = "host",
                                .ports = g_array_new(false, false, sizeof(int)),
                                .capacity = g_strdup_printf("{\"memory.mb\":%g}", host->capacity)};
    for (int port = 1, last = 1 + (int)world_below(world, SIM_MOST_SLOTS); port <= last; port++)
        g_array_append_val(host->record.ports, port);
    host->known = g_ptr_array_new();
    world_post(world, world_below(world, SECOND), host_tick, host, NULL, NULL);
}

void world_init(World *world, uint64_t seed, unsigned n_hosts, ClusterTally *tally)
{
    *world = (World){.seed = seed,
                     .random = {seed},
                     .events = g_array_new(false, false, sizeof(Event)),
                     .tally = tally,
                     .stored = g_ptr_array_new_with_free_func(stored_free),
                     .hosts = g_new0(Host, n_hosts),
                     .n_hosts = n_hosts};
    for (unsigned i = 0; i < n_hosts; i++)
        host_init(world, &world->hosts[i]);
    for (unsigned i = 0; i < SIM_MASTERS; i++)
        world->chiefs[i] = (Chief){.wake_at = NEVER, .skew = world_below(world, 10) * SECOND};
    world_post(world, 0, zookeeper_tick, NULL, NULL, NULL);
}

void world_clear(World *world)
{
    for (unsigned i = 0; i < world->events->len; i++)
        g_clear_pointer(&g_array_index(world->events, Event, i).cargo, g_array_unref);
    g_array_unref(world->events);
    for (Host *host = world->hosts; host < world->hosts + world->n_hosts; host++) {
        host_crash_supervisor(host);
        g_free(host->record.id);
        g_free(host->record.capacity);
        g_array_unref(host->record.ports);
        g_ptr_array_unref(host->known);
    }
    for (unsigned i = 0; i < SIM_MASTERS; i++)
        chief_crash(&world->chiefs[i]);
    g_free(world->hosts);
    g_ptr_array_unref(world->stored);
}
