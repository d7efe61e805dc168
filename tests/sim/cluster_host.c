/* A machine: the real follower and slots, wired as `bora supervisor` wires them, and the workers' processes.
 */
#include "sim/cluster.h"

#define REFRESH_PERIOD (5 * SECOND)
#define VOUCHING_PATIENCE (10 * SECOND)
#define NEW_SLOT ((Slot){.start_limit = 8 * SECOND, .silence_limit = 4 * SECOND, .stop_limit = 2 * SECOND})

static void advance(World *world, Host *host);

/* ---- Slots ---- */

static void step(World *world, Host *host, Berth *berth, SlotEvent event);

static void follow(World *world, Host *host, Berth *berth)
{
    if (berth->tenant.topology == NULL && berth->wanted.topology != NULL) {
        berth->tenant = berth->wanted;
        berth->slot = NEW_SLOT;
        berth->last_well = world->now;
        step(world, host, berth, SLOT_DEADLINE);
    } else if (berth->tenant.topology == NULL || berth->slot.unassigned) {
        return;
    } else if (berth->tenant.topology != berth->wanted.topology) {
        step(world, host, berth, SLOT_UNASSIGNED);
    } else if (!share_equals(berth->tenant, berth->wanted)) {
        berth->tenant = berth->wanted;
        step(world, host, berth, SLOT_RESTART);
    }
}

static void step(World *world, Host *host, Berth *berth, SlotEvent event)
{
    switch (slot_step(&berth->slot, event, world->now)) {
    case SLOT_NOTHING:
    case SLOT_FETCH: /* the next tick answers */
        break;
    case SLOT_LAUNCH:
        CLUSTER_EXPECT(world, berth->process.topology == NULL);
        world->tally->launches++;
        berth->process = berth->tenant;
        berth->n_changes_seen = berth->n_changes;
        berth->is_hung = berth->is_ending = false;
        break;
    case SLOT_ASK_TO_STOP:
        check_stop(world, berth);
        berth->is_ending = !berth->is_hung;
        break;
    case SLOT_KILL:
        check_stop(world, berth);
        berth->is_ending = true;
        break;
    case SLOT_REMOVE:
        CLUSTER_EXPECT(world, berth->process.topology == NULL);
        berth->tenant = (Share){0};
        follow(world, host, berth);
        break;
    }
}

void host_crash_worker(World *world, Host *host, Berth *berth)
{
    if (berth->process.topology == NULL)
        return;
    berth->process = (Share){0};
    if (host->follower != NULL)
        step(world, host, berth, SLOT_EXITED);
}

static void tick_slot(World *world, Host *host, Berth *berth)
{
    const Stored *running = berth->process.topology;
    if (running != NULL && (berth->is_ending || world->now < MAX(running->crashes_until, host->broken_until)))
        host_crash_worker(world, host, berth);
    else if (running != NULL && !berth->is_hung && host->follower != NULL)
        step(world, host, berth, SLOT_HEARTBEAT);
    if (host->follower == NULL || berth->tenant.topology == NULL)
        return;

    if (berth->slot.state == SLOT_RUNNING)
        berth->last_well = world->now;
    if (world->now - berth->last_well >= VOUCHING_PATIENCE)
        berth->blamed_until = world->now + 10 * SECOND; /* until the master has surely heard better */
    const TopologyRecord *record = berth->tenant.topology->record;
    if (berth->slot.state == SLOT_FETCHING)
        step(world, host, berth,
             record != NULL && chief_find(world, host) != NULL ? SLOT_FETCHED : SLOT_FETCH_FAILED);
    else
        step(world, host, berth, SLOT_DEADLINE);
    if (berth->tenant.topology != NULL)
        follower_set_ailing(host->follower, berth->tenant.topology->id, (int)(berth - host->berths) + 1,
                            berth->slot.state != SLOT_RUNNING, world->now);
}

static void assign(World *world, Host *host)
{
    g_autoptr(GArray) duties = follower_duties(host->follower);
    for (unsigned i = 0; i < SIM_MOST_SLOTS; i++)
        host->berths[i].wanted = (Share){0};
    for (unsigned i = 0; i < duties->len; i++) {
        const Duty *duty = &g_array_index(duties, Duty, i);
        host->berths[duty->site->port - 1].wanted =
            share_of(world_topology(world, duty->topology_id), duty->site);
    }
    for (unsigned i = 0; i < SIM_MOST_SLOTS; i++)
        follow(world, host, &host->berths[i]);
}

/* ---- Errands. Each is read when it arrives, and its answer takes a while again. ---- */

static void sighting_clear(void *sighting)
{
    g_free((char *)((Sighting *)sighting)->layout);
}

static GArray *sightings_new(void)
{
    GArray *sightings = g_array_new(false, false, sizeof(Sighting));
    g_array_set_clear_func(sightings, sighting_clear);
    return sightings;
}

static void answer(World *world, Host *host, Handler handler, GArray *cargo)
{
    world_post(world, world_delay(world), handler, host, &host->life, cargo);
}

static void on_visit_answer(World *world, void *subject, GArray *all)
{
    Host *host = subject;
    if (all != NULL)
        follower_on_visit(host->follower, (const Sighting *)all->data, all->len);
    else
        follower_on_visit_failed(host->follower);
    advance(world, host);
}

/* Topologies that never had a site here would change nothing, and are left out for speed. */
static void on_visit(World *world, void *subject, G_GNUC_UNUSED GArray *cargo)
{
    Host *host = subject;
    GArray *all = zookeeper_reaches(world, &host->session) ? sightings_new() : NULL;
    if (all != NULL && host->visit_registers)
        zookeeper_register(world, host);
    for (unsigned i = 0; all != NULL && i < host->known->len; i++) {
        const Stored *topology = host->known->pdata[i];
        const TopologyRecord *record = topology->record;
        if (record != NULL && record->layout != NULL)
            g_array_append_vals(all, &(Sighting){topology->id, g_strdup(record->layout), record->status}, 1);
    }
    answer(world, host, on_visit_answer, all);
}

static void on_call_failed(World *world, void *host, G_GNUC_UNUSED GArray *cargo)
{
    follower_on_call_failed(((Host *)host)->follower);
    advance(world, host);
}

static void on_poll_answer(World *world, void *host, GArray *own)
{
    follower_on_poll(((Host *)host)->follower, (const Sighting *)own->data, own->len);
    advance(world, host);
}

/* A leader confirms its term before it answers, so what it says is what ZooKeeper has. */
static void on_poll(World *world, void *subject, G_GNUC_UNUSED GArray *cargo)
{
    Host *host = subject;
    const Chief *chief = chief_find(world, host);
    if (chief == NULL || chief->is_in_doubt || chief->term != world->term ||
        !zookeeper_reaches(world, &chief->session)) {
        answer(world, host, on_call_failed, NULL);
        return;
    }
    GArray *own = sightings_new();
    for (unsigned i = 0; i < SIM_MOST_SLOTS; i++) {
        const Stored *topology = host->berths[i].stored.topology;
        if (topology != NULL)
            g_array_append_vals(own, &(Sighting){topology->id, g_strdup(topology->record->layout), 0}, 1);
    }
    answer(world, host, on_poll_answer, own);
}

static void on_beat_answer(World *world, void *host, G_GNUC_UNUSED GArray *cargo)
{
    follower_on_beat(((Host *)host)->follower);
    advance(world, host);
}

static void on_beat(World *world, void *subject, GArray *beats)
{
    Host *host = subject;
    Chief *chief = chief_find(world, host);
    if (chief != NULL &&
        schedule_hear(chief->schedule, host->record.id, (const Beat *)beats->data, beats->len, world->now))
        chief_wake(world, chief, 0);
    answer(world, host, chief != NULL ? on_beat_answer : on_call_failed, NULL);
}

static GArray *list_beats(const World *world, const Host *host)
{
    g_autoptr(GArray) duties = follower_vouched(host->follower, world->now);
    GArray *beats = g_array_new(false, false, sizeof(Beat));
    for (unsigned i = 0; i < duties->len; i++) {
        const Duty *duty = &g_array_index(duties, Duty, i);
        const Beat beat = {world_topology(world, duty->topology_id)->id,
                           g_array_index(duty->site->executors, TaskRange, 0).first, world->now / SECOND};
        g_array_append_val(beats, beat);
    }
    return beats;
}

/* ---- The supervisor ---- */

static void on_wake(World *world, void *subject, G_GNUC_UNUSED GArray *cargo)
{
    Host *host = subject;
    if (world->now != host->wake_at)
        return;
    host->wake_at = NEVER;
    advance(world, host);
}

static void advance(World *world, Host *host)
{
    Moves moves = follower_advance(host->follower, world->now);
    if (moves.assigns)
        assign(world, host);
    if (moves.visits) {
        host->visit_registers = moves.registers;
        answer(world, host, on_visit, NULL);
    }
    if (moves.polls)
        answer(world, host, on_poll, NULL);
    if (moves.beats)
        answer(world, host, on_beat, list_beats(world, host));
    CLUSTER_EXPECT(world, moves.deadline > world->now);
    if (moves.deadline < host->wake_at) {
        host->wake_at = moves.deadline;
        world_post(world, moves.deadline - world->now, on_wake, host, &host->life, NULL);
    }
}

void host_on_watch(World *world, void *subject, G_GNUC_UNUSED GArray *cargo)
{
    Host *host = subject;
    if (host->follower == NULL || !zookeeper_reaches(world, &host->session))
        return;
    follower_on_watch(host->follower);
    advance(world, host);
}

void host_on_push(World *world, void *subject, G_GNUC_UNUSED GArray *cargo)
{
    Host *host = subject;
    if (host->follower == NULL || world->now < host->mute_until)
        return;
    follower_on_hint(host->follower);
    advance(world, host);
}

void host_on_connection(World *world, Host *host)
{
    follower_on_connection(host->follower, host->session.is_connected);
    advance(world, host);
}

static void start_supervisor(World *world, Host *host)
{
    host->follower = follower_new(host->record.id, REFRESH_PERIOD, VOUCHING_PATIENCE);
    host->wake_at = NEVER;
    for (Berth *berth = host->berths; berth < host->berths + SIM_MOST_SLOTS; berth++) {
        berth->wanted = berth->tenant = berth->process;
        if (berth->process.topology == NULL)
            continue;
        world->tally->adoptions++;
        Nanos age = world->now - berth->slot.launched;
        berth->slot = NEW_SLOT;
        slot_adopt(&berth->slot, age, world->now);
        follower_adopt(host->follower, berth->process.topology->id);
    }
    advance(world, host);
}

void host_crash_supervisor(Host *host)
{
    g_clear_pointer(&host->follower, follower_free);
    host->session.is_connected = false;
    host->life++;
}

void host_tick(World *world, void *subject, G_GNUC_UNUSED GArray *cargo)
{
    Host *host = subject;
    if (host->follower == NULL && world->now >= host->down_until)
        start_supervisor(world, host);
    for (unsigned i = 0; i < host->record.ports->len; i++)
        tick_slot(world, host, &host->berths[i]);
    world_post(world, SECOND, host_tick, host, NULL, NULL);
}
