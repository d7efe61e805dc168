/* What must hold at every write and every stop of a worker, and in the end. None of it asks the code under
 * test. */
#include "sim/cluster.h"

Share share_of(Stored *topology, const Site *site)
{
    Random hash = {0};
    for (unsigned i = 0; i < site->executors->len; i++) {
        TaskRange tasks = g_array_index(site->executors, TaskRange, i);
        for (uint32_t task = tasks.first; task < tasks.first + tasks.count; task++)
            hash.state = random_next(&hash) ^ task;
    }
    return (Share){topology, hash.state};
}

bool share_equals(Share one, Share other)
{
    return one.topology == other.topology && one.tasks == other.tasks;
}

static const Site *site_at(const Layout *layout, unsigned index)
{
    return layout->sites->pdata[index];
}

static Berth *berth_of(const World *world, const Site *site)
{
    return &world_host(world, site->node)->berths[site->port - 1];
}

static bool is_blamed(const World *world, const Site *site)
{
    return world->now < world_host(world, site->node)->blamed_until;
}

static const Part *part_of(const World *world, const Shape *shape, const Site *site, unsigned executor)
{
    int index = shape_find(shape, g_array_index(site->executors, TaskRange, executor), &(uint32_t){0});
    CLUSTER_EXPECT(world, index >= 0);
    return &g_array_index(shape->parts, Part, index);
}

static bool has_task(const Site *site, uint32_t task)
{
    for (unsigned i = 0; site != NULL && i < site->executors->len; i++) {
        TaskRange tasks = g_array_index(site->executors, TaskRange, i);
        if (task - tasks.first < tasks.count)
            return true;
    }
    return false;
}

/* By tasks, however they are grouped. */
static bool includes(const Site *site, const Site *other)
{
    for (unsigned i = 0; i < other->executors->len; i++) {
        TaskRange tasks = g_array_index(other->executors, TaskRange, i);
        for (uint32_t task = tasks.first; task < tasks.first + tasks.count; task++) {
            if (!has_task(site, task))
                return false;
        }
    }
    return true;
}

static bool is_whole(const Stored *topology)
{
    int missing = 0;
    for (unsigned i = 0; i < topology->shape->parts->len; i++)
        missing += (int)g_array_index(topology->shape->parts, Part, i).n_executors;
    for (unsigned i = 0; i < topology->layout->sites->len; i++)
        missing -= (int)site_at(topology->layout, i)->executors->len;
    return missing == 0;
}

/* On a machine that has given no trouble. */
static bool has_free_slot(const World *world)
{
    for (const Host *host = world->hosts; host < world->hosts + world->n_hosts; host++) {
        for (unsigned i = 0;
             world->now >= host->blamed_until && host->is_registered && i < host->record.ports->len; i++) {
            if (host->berths[i].stored.topology == NULL)
                return true;
        }
    }
    return false;
}

/* ---- Writes ---- */

/* `sign` is 1 to enter the topology's layout in the machines' books, and -1 to take it out. */
static void book(World *world, Stored *topology, int sign)
{
    for (unsigned i = 0; i < topology->layout->sites->len; i++) {
        const Site *site = site_at(topology->layout, i);
        Host *host = world_host(world, site->node);
        CLUSTER_EXPECT(world, site->port <= (int)host->record.ports->len);
        Berth *berth = berth_of(world, site);
        CLUSTER_EXPECT(world, sign < 0 || berth->stored.topology == NULL); /* no slot twice */
        berth->stored = sign > 0 ? share_of(topology, site) : (Share){0};
        for (unsigned n = 0; n < site->executors->len; n++)
            host->reserved +=
                sign * conf_int(part_of(world, topology->shape, site, n)->reserves, "memory.mb", 0);
        CLUSTER_EXPECT(world, host->reserved <= host->capacity);
        if (!g_ptr_array_find(host->known, topology, NULL))
            g_ptr_array_add(host->known, topology);
    }
}

static void note_changes(World *world, const Layout *one, const Layout *other)
{
    for (unsigned i = 0; i < one->sites->len; i++) {
        const Site *site = site_at(one, i);
        const Site *twin = layout_find(other, site->node, site->port);
        if (twin == NULL || !includes(site, twin) || !includes(twin, site)) {
            berth_of(world, site)->n_changes++;
            berth_of(world, site)->changed = world->now;
        }
    }
}

/* Workers fence each other by these. */
static void check_start_times(const World *world, Stored *topology, const Layout *before)
{
    int64_t latest = topology->latest_since;
    for (unsigned i = 0; i < topology->layout->sites->len; i++) {
        const Site *site = site_at(topology->layout, i);
        const Site *old = layout_find(before, site->node, site->port);
        if (!includes(old, site))
            CLUSTER_EXPECT(world, site->since_secs > latest);
        else
            CLUSTER_EXPECT(world, site->since_secs == old->since_secs);
        topology->latest_since = MAX(topology->latest_since, site->since_secs);
    }
}

static bool stays_together(const Layout *layout, const Site *old)
{
    for (unsigned i = 0; i < layout->sites->len; i++) {
        if (includes(site_at(layout, i), old))
            return true;
    }
    return false;
}

/* Outside a rebalance, a worker on a blameless machine loses nothing, and gains only for want of a slot. One
 * that moves is split only for want of room. */
static void check_moves(const World *world, const Stored *topology, const Layout *before)
{
    unsigned n_blamed = 0;
    for (unsigned i = 0; i < before->sites->len; i++) {
        const Site *old = site_at(before, i);
        const Site *site = layout_find(topology->layout, old->node, old->port);
        bool has_gained = site != NULL && !includes(old, site);
        world->tally->moves += site == NULL;
        world->tally->moves_for_silence += site == NULL && world_host(world, old->node)->is_registered;
        world->tally->merges += has_gained;
        n_blamed += is_blamed(world, old);
        CLUSTER_EXPECT(world, includes(site, old) || is_blamed(world, old) ||
                                  world->now < berth_of(world, old)->blamed_until);
        CLUSTER_EXPECT(world,
                       topology->reserves || !is_whole(topology) || stays_together(topology->layout, old));
        CLUSTER_EXPECT(world, !has_gained || topology->reserves || !has_free_slot(world));
    }
    CLUSTER_EXPECT(world, topology->layout->sites->len + n_blamed >= before->sites->len);
}

/* Of one part, or for NULL of all the user's. */
static void check_level(const World *world, const Stored *topology, const Part *part)
{
    unsigned least = UINT_MAX;
    unsigned most = 0;
    for (unsigned i = 0; i < topology->layout->sites->len; i++) {
        const Site *site = site_at(topology->layout, i);
        unsigned count = 0;
        for (unsigned n = 0; n < site->executors->len; n++) {
            const Part *own = part_of(world, topology->shape, site, n);
            count += part != NULL ? own == part : !own->is_system;
        }
        least = MIN(least, count);
        most = MAX(most, count);
    }
    CLUSTER_EXPECT(world, most == 0 || most <= least + 1);
}

static void check_spread(const World *world, const Stored *topology, bool must_be_level)
{
    const Layout *layout = topology->layout;
    CLUSTER_EXPECT(world, topology->reserves || layout->sites->len <= (unsigned)topology->record->n_workers);
    for (unsigned i = 0; i < layout->sites->len; i++) {
        if (topology->reserves || is_blamed(world, site_at(layout, i)))
            return;
    }
    unsigned n_users = 0;
    for (unsigned i = 0; i < topology->shape->parts->len; i++) {
        const Part *part = &g_array_index(topology->shape->parts, Part, i);
        if (!part->is_system && must_be_level)
            check_level(world, topology, part);
        n_users += part->is_system ? 0 : part->n_executors;
    }
    if (must_be_level)
        check_level(world, topology, NULL);
    CLUSTER_EXPECT(world, layout->sites->len == MIN(n_users, (unsigned)topology->record->n_workers) ||
                              !has_free_slot(world));
}

/* A live rebalance, which never shows as a status, leaves every task where it was. */
static void check_regrouped(const World *world, const Stored *topology, const Layout *before)
{
    CLUSTER_EXPECT(world, topology->layout->sites->len == before->sites->len);
    for (unsigned i = 0; i < before->sites->len; i++) {
        const Site *old = site_at(before, i);
        const Site *site = layout_find(topology->layout, old->node, old->port);
        CLUSTER_EXPECT(world, includes(site, old) && includes(old, site));
    }
    world->tally->regroupings++;
}

void check_and_store(World *world, Stored *topology, const TopologyRecord *record)
{
    book(world, topology, -1);
    g_autoptr(TopologyRecord) old = topology->record;
    g_autoptr(Layout) before = topology->layout;
    g_clear_pointer(&topology->shape, shape_free);
    topology->record = record != NULL ? topology_record_copy(record) : NULL;
    topology->shape = shape_from_text(record != NULL ? record->shape : NULL, NULL);
    topology->layout = layout_from_text(record != NULL ? record->layout : NULL, NULL);
    CLUSTER_EXPECT(world, topology->layout != NULL); /* no task twice */
    book(world, topology, 1);
    note_changes(world, before, topology->layout);
    note_changes(world, topology->layout, before);
    if (record == NULL || old == NULL)
        return;

    g_clear_pointer(&topology->record->shortfall, g_free);
    check_start_times(world, topology, before);
    bool is_rebalanced = old->status == STATUS_REBALANCING && record->status != STATUS_REBALANCING;
    world->tally->rebalances += is_rebalanced;
    bool has_new_shape = !g_str_equal(old->shape, record->shape);
    if (!is_rebalanced && has_new_shape)
        check_regrouped(world, topology, before);
    else if (!is_rebalanced)
        check_moves(world, topology, before);
    if (topology->layout->sites->len > 0 && (is_rebalanced || before->sites->len == 0))
        check_spread(world, topology, !has_new_shape || old->n_workers != record->n_workers);
}

/* ---- Workers ---- */

/* Whatever else is down, a worker that answers is stopped only if its assignment has changed. */
void check_stop(World *world, const Berth *berth)
{
    bool is_still_assigned = share_equals(berth->process, berth->stored) &&
                             berth->n_changes_seen == berth->n_changes &&
                             world->now - berth->changed > 2 * SIM_LONGEST_DELAY;
    CLUSTER_EXPECT(world, berth->is_hung || berth->is_ending || !is_still_assigned);
}

/* ---- In the end ---- */

static bool is_out_for_good(const World *world, const Host *host)
{
    return world->now < MAX(host->down_until, MAX(host->mute_until, host->broken_until));
}

static const char *find_unrest_of_host(const World *world, const Host *host)
{
    if (world->now >= host->down_until && !host->is_registered)
        return "a supervisor is not registered";
    for (const Berth *berth = host->berths; berth < host->berths + SIM_MOST_SLOTS; berth++) {
        const Stored *topology = berth->stored.topology;
        if (topology != NULL && world->now < host->down_until)
            return "a dead machine has a worker";
        if (topology != NULL && is_out_for_good(world, host) && !topology->reserves && has_free_slot(world))
            return "a silent worker has not moved to a free slot";
        if (!is_out_for_good(world, host) && !share_equals(berth->process, berth->stored))
            return "a slot does not run what it is assigned";
        if (!is_out_for_good(world, host) && topology != NULL && berth->slot.state != SLOT_RUNNING)
            return "a worker is not running";
    }
    return NULL;
}

static const char *find_unrest_of_topology(const World *world, const TopologyRecord *known)
{
    const Stored *topology = world_topology(world, known->id);
    if (topology->record == NULL || g_strcmp0(known->layout, topology->record->layout) != 0)
        return "the leader and ZooKeeper disagree";
    if (topology->record->status != STATUS_ACTIVE)
        return "a kill or a rebalance has not ended";
    if (!is_whole(topology) && known->shortfall == NULL)
        return "executors wait, and no reason is given";
    if (!is_whole(topology) && !topology->reserves && has_free_slot(world))
        return "executors wait beside a free slot";
    return NULL;
}

const char *find_unrest(const World *world)
{
    const Chief *leader = NULL;
    for (const Chief *chief = world->chiefs; chief < world->chiefs + SIM_MASTERS; chief++) {
        if (chief->schedule != NULL && leader != NULL)
            return "two masters lead";
        leader = chief->schedule != NULL ? chief : leader;
    }
    const char *unrest = leader == NULL || leader->is_in_doubt ? "no master leads" : NULL;
    for (unsigned i = 0; unrest == NULL && i < leader->topologies->len; i++)
        unrest = find_unrest_of_topology(world, leader->topologies->pdata[i]);
    for (unsigned i = 0; unrest == NULL && i < world->n_hosts; i++)
        unrest = find_unrest_of_host(world, &world->hosts[i]);
    return unrest;
}
