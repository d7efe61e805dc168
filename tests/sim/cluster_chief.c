/* A master: the real election and schedule, wired as `bora nimbus` wires them, and what clients ask of it. */
#include "sim/cluster.h"

#define PATIENCE ((Patience){.launch = 20 * SECOND, .silence = 15 * SECOND})
#define MOST_ROUNDS 30 /* silent workers may each take the slot that the last one left */

static int64_t wall_ms(const World *world, const Chief *chief)
{
    return (world->now + chief->skew) / MILLISECOND;
}

static void end_term(Chief *chief)
{
    g_clear_pointer(&chief->schedule, schedule_free);
    g_clear_pointer(&chief->topologies, g_ptr_array_unref);
}

void chief_crash(Chief *chief)
{
    end_term(chief);
    chief->election = (Election){0};
    chief->session.is_connected = false;
    chief->wake_at = NEVER;
    chief->life++;
}

static void begin_term(World *world, Chief *chief)
{
    if (!zookeeper_reaches(world, &chief->session)) {
        election_decline(&chief->election, world->now);
        return;
    }
    world->tally->terms++;
    chief->term = ++world->term;
    chief->is_in_doubt = false;
    chief->has_stale_nodes = true;
    chief->topologies = g_ptr_array_new_with_free_func((GDestroyNotify)topology_record_free);
    for (unsigned i = 0; i < world->stored->len; i++) {
        const Stored *topology = world->stored->pdata[i];
        if (topology->record != NULL)
            g_ptr_array_add(chief->topologies, topology_record_copy(topology->record));
    }
    chief->schedule = schedule_new(PATIENCE);
    schedule_grant_grace(chief->schedule, SIM_SESSION, world->now);
}

/* A master that cannot reach ZooKeeper, and has yet to notice, learns nothing. */
static void elect(World *world, Chief *chief)
{
    while (!chief->session.is_connected || zookeeper_reaches(world, &chief->session)) {
        Standing standing = {chief->session.is_connected, zookeeper_place(world, chief), chief->is_in_doubt};
        switch (election_step(&chief->election, standing, world->now)) {
        case ELECTION_WAIT:
            return;
        case ELECTION_ENTER:
            chief->ticket = ++world->n_tickets;
            break;
        case ELECTION_LEAD:
            begin_term(world, chief);
            break;
        case ELECTION_STEP_DOWN:
            end_term(chief);
            break;
        case ELECTION_WITHDRAW:
            zookeeper_expire_chief(world, chief);
            break;
        }
    }
}

static void read_nodes(const World *world, Chief *chief)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    for (Host *host = world->hosts; host < world->hosts + world->n_hosts; host++) {
        if (host->is_registered)
            g_ptr_array_add(nodes, &host->record);
    }
    schedule_set_nodes(chief->schedule, nodes);
    chief->has_stale_nodes = false;
}

static bool carry_out(World *world, Chief *chief, const Decision *decision)
{
    if (decision->kind != DECISION_EXPLAIN &&
        !zookeeper_write(world, chief, decision->topology, decision->wanted))
        return false;
    world->tally->shortfalls += decision->wanted != NULL && decision->wanted->shortfall != NULL;
    if (decision->kind == DECISION_REMOVE)
        g_ptr_array_remove(chief->topologies, decision->topology);
    else
        topology_record_swap(decision->topology, decision->wanted);
    return true;
}

/* Returns the wait. */
static Nanos decide(World *world, Chief *chief)
{
    Nanos wait = 0;
    for (int round = 0; wait == 0; round++) {
        CLUSTER_EXPECT(world, round < MOST_ROUNDS);
        g_autoptr(GArray) decisions =
            schedule_decide(chief->schedule, chief->topologies, world->now, wall_ms(world, chief), &wait);
        for (unsigned i = 0; i < decisions->len; i++) {
            if (!carry_out(world, chief, &g_array_index(decisions, Decision, i)))
                return 500 * MILLISECOND;
        }
    }
    return wait;
}

static void on_wake(World *world, void *subject, G_GNUC_UNUSED GArray *cargo)
{
    Chief *chief = subject;
    if (world->now != chief->wake_at)
        return;
    chief->wake_at = NEVER;
    Nanos asleep = MAX(chief->down_until, chief->paused_until) - world->now;
    if (asleep > 0) {
        chief_wake(world, chief, asleep);
        return;
    }
    elect(world, chief);
    Nanos deadline = election_deadline(&chief->election, world->now);
    if (deadline != NEVER)
        chief_wake(world, chief, deadline - world->now);
    if (chief->schedule == NULL)
        return;
    if (chief->has_stale_nodes && zookeeper_reaches(world, &chief->session))
        read_nodes(world, chief);
    else if (chief->has_stale_nodes)
        chief_wake(world, chief, 500 * MILLISECOND);
    Nanos wait = decide(world, chief);
    if (wait != NEVER)
        chief_wake(world, chief, wait);
}

void chief_wake(World *world, Chief *chief, Nanos delay)
{
    if (world->now + delay >= chief->wake_at)
        return;
    chief->wake_at = world->now + delay;
    world_post(world, delay, on_wake, chief, &chief->life, NULL);
}

Chief *chief_find(World *world, const Host *host)
{
    unsigned first = world_below(world, SIM_MASTERS);
    for (unsigned i = 0; i < SIM_MASTERS; i++) {
        Chief *chief = &world->chiefs[(first + i) % SIM_MASTERS];
        bool is_cut = host != NULL && world->now < MAX(host->mute_until, chief->deaf_until);
        if (chief->schedule != NULL && world->now >= chief->paused_until && !is_cut)
            return chief;
    }
    return NULL;
}

/* ---- Clients ---- */

/* With `tasks` the same as an earlier shape's, if there is one. */
static char *invent_shape(World *world, int n_workers, bool reserves, const Shape *earlier)
{
    g_autoptr(Shape) shape = shape_new();
    unsigned n_parts = earlier != NULL ? earlier->parts->len : 2 + world_below(world, 4);
    for (unsigned i = 0; i < n_parts; i++) {
        const Part *old = earlier != NULL ? &g_array_index(earlier->parts, Part, i) : NULL;
        g_autoptr(json_object) amounts = json_object_new_object();
        if (reserves && i > 0)
            conf_set_int(amounts, "memory.mb", world_below(world, 3));
        Part part = {.id = "part", .is_system = i == 0, .reserves = amounts};
        part.tasks.count = old != NULL ? old->tasks.count : 1 + world_below(world, 2 * (unsigned)n_workers);
        part.n_executors = old != NULL && (i == 0 || world_below(world, 2))
                               ? old->n_executors
                               : 1 + world_below(world, part.tasks.count);
        shape_add(shape, &part);
    }
    return shape_to_text(shape);
}

static int invent_n_workers(World *world)
{
    return 1 + (int)world_below(world, MIN(world->n_hosts, 24));
}

void chief_submit(World *world, Chief *chief)
{
    Stored *stored = g_new0(Stored, 1);
    stored->layout = layout_new();
    stored->reserves = world_below(world, 3) == 0;
    g_autoptr(TopologyRecord) record = g_new0(TopologyRecord, 1);
    g_snprintf(stored->id, sizeof stored->id, "%u", world->stored->len);
    record->id = g_strdup(stored->id);
    record->status = STATUS_ACTIVE;
    record->n_workers = invent_n_workers(world);
    record->shape = invent_shape(world, record->n_workers, stored->reserves, NULL);
    g_ptr_array_add(world->stored, stored);
    if (!chief->is_in_doubt && zookeeper_write(world, chief, NULL, record))
        g_ptr_array_add(chief->topologies, g_steal_pointer(&record));
    chief_wake(world, chief, 0);
}

static TopologyRecord *pick_active(World *world, const Chief *chief)
{
    if (chief->topologies->len == 0 || chief->is_in_doubt)
        return NULL;
    TopologyRecord *topology = chief->topologies->pdata[world_below(world, chief->topologies->len)];
    return topology->status == STATUS_ACTIVE ? topology : NULL;
}

static void update(World *world, Chief *chief, TopologyRecord *topology, TopologyRecord *wanted)
{
    if (zookeeper_write(world, chief, topology, wanted))
        topology_record_swap(topology, wanted);
    chief_wake(world, chief, 0);
}

void chief_kill(World *world, Chief *chief)
{
    TopologyRecord *topology = pick_active(world, chief);
    if (topology == NULL)
        return;
    g_autoptr(TopologyRecord) wanted = topology_record_copy(topology);
    wanted->status = STATUS_KILLED;
    wanted->remove_ms = wall_ms(world, chief) + world_below(world, 2) * (int64_t)world_below(world, 8000);
    update(world, chief, topology, wanted);
}

void chief_rebalance(World *world, Chief *chief)
{
    TopologyRecord *topology = pick_active(world, chief);
    if (topology == NULL)
        return;
    const Stored *stored = world_topology(world, topology->id);
    g_autoptr(TopologyRecord) wanted = topology_record_copy(topology);
    wanted->status = STATUS_REBALANCING;
    wanted->rebalance = (PendingRebalance){.status = STATUS_ACTIVE};
    wanted->rebalance.due_ms = wall_ms(world, chief) + world_below(world, 5000);
    wanted->rebalance.n_workers = world_below(world, 2) ? invent_n_workers(world) : topology->n_workers;
    wanted->rebalance.shape = world_below(world, 2) ? invent_shape(world, 1, stored->reserves, stored->shape)
                                                    : g_strdup(topology->shape);
    g_autoptr(TopologyRecord) regrouped =
        !g_str_equal(wanted->rebalance.shape, topology->shape)
            ? schedule_regroup(chief->schedule, chief->topologies, wanted, world->now)
            : NULL;
    update(world, chief, topology, regrouped != NULL ? regrouped : wanted);
}
