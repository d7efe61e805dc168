/* Runs masters and supervisors through random faults, and then lets the cluster heal.
 *
 * All along: no slot or executor is given twice, no machine is overbooked, only the rightful leader writes,
 * nothing moves without a cause on its own machine, and no healthy worker is stopped while it is assigned. In
 * the end every slot runs what it should, and nothing more is written. A failure names its seed.
 * SIM_FIRST_SEED and SIM_SEEDS choose which run. */
#include "sim/cluster.h"
#include "sim/seeds.h"
#include "unit/suite.h"

#include <stdio.h>

#define DEFAULT_SEEDS 40
#define FOR_GOOD (1000000 * SECOND)
#define LONGEST_HEALING (900 * SECOND)

static void prolong(Nanos *until, Nanos end)
{
    *until = MAX(*until, end);
}

/* ---- Faults. Each lasts until `end`. ---- */

/* These give no reason to move anything. */
static void harm_worker(World *world, Host *host)
{
    Berth *berth = &host->berths[world_below(world, host->record.ports->len)];
    if (world_below(world, 2))
        host_crash_worker(world, host, berth);
    else
        berth->is_hung = true;
}

static void crash_machine(World *world, Host *host, Nanos end)
{
    host_crash_supervisor(host);
    prolong(&host->down_until, end);
    for (unsigned i = 0; i < SIM_MOST_SLOTS; i++)
        host_crash_worker(world, host, &host->berths[i]);
}

static void harm_host(World *world, Host *host, Nanos end)
{
    Nanos perhaps_for_good = world_below(world, 6) == 0 ? FOR_GOOD : end;
    switch (world_below(world, 7)) {
    case 0:
        crash_machine(world, host, end = perhaps_for_good);
        break;
    case 1:
        prolong(&host->mute_until, end = perhaps_for_good);
        break;
    case 2:
        prolong(&host->broken_until, end = perhaps_for_good);
        break;
    case 3:
        host_crash_supervisor(host);
        prolong(&host->down_until, end);
        break;
    case 4:
        prolong(&host->mute_until, end);
        G_GNUC_FALLTHROUGH;
    case 5:
        prolong(&host->session.cut_until, end);
        break;
    default:
        zookeeper_expire_host(world, host);
        end = world->now;
    }
    prolong(&host->blamed_until, end + SIM_BLAME);
}

/* A master that has died is back no sooner than its ticket has gone. */
static void harm_chief(World *world, Chief *chief, Nanos end)
{
    switch (world_below(world, 5)) {
    case 0:
        chief_crash(chief);
        prolong(&chief->down_until, end + SIM_SESSION);
        break;
    case 1:
        prolong(&chief->paused_until, end);
        break;
    case 2:
        prolong(&chief->session.cut_until, end);
        break;
    case 3:
        prolong(&chief->deaf_until, end);
        break;
    default:
        zookeeper_expire_chief(world, chief);
        if (chief->schedule != NULL)
            chief_submit(world, chief); /* before it has noticed */
    }
}

static void stop_zookeeper(World *world, Nanos end)
{
    prolong(&world->zookeeper_down_until, MAX(end, world->now + SECOND));
    if (world_below(world, 2))
        return;
    for (unsigned i = 0; i < world->n_hosts; i++)
        zookeeper_expire_host(world, &world->hosts[i]);
    for (unsigned i = 0; i < SIM_MASTERS; i++)
        zookeeper_expire_chief(world, &world->chiefs[i]);
}

static void make_trouble(World *world)
{
    Nanos end = world->now + world_below(world, world_below(world, 2) ? 8000 : 40000) * MILLISECOND;
    Chief *leader = chief_find(world, NULL);
    uint32_t dice = world_below(world, 40);
    /* In a large cluster, many machines fail together. */
    for (unsigned n = dice < 18 ? 1 + world_below(world, 1 + world->n_hosts / 20) : 0; n > 0; n--) {
        Host *host = &world->hosts[world_below(world, world->n_hosts)];
        if (dice < 10)
            harm_host(world, host, end);
        else
            harm_worker(world, host);
    }
    if (dice < 18)
        return;
    if (dice < 23) {
        harm_chief(world, leader != NULL ? leader : &world->chiefs[world_below(world, SIM_MASTERS)], end);
    } else if (dice == 23) {
        for (unsigned i = 0; i < SIM_MASTERS; i++)
            harm_chief(world, &world->chiefs[i], end);
    } else if (dice == 24) {
        stop_zookeeper(world, end);
    } else if (dice == 25 && world->stored->len > 0) {
        Stored *topology = world->stored->pdata[world_below(world, world->stored->len)];
        prolong(&topology->crashes_until, end + 20 * SECOND);
    } else if (leader != NULL) {
        (dice < 31 ? chief_submit : dice < 34 ? chief_kill : chief_rebalance)(world, leader);
    }
}

/* ---- One run ---- */

static void populate(World *world)
{
    for (unsigned i = 0; i < world->n_hosts; i++) {
        Host *host = &world->hosts[i];
        if (i > 0 && world_below(world, 8) == 0) {
            host->down_until = world_below(world, 60) * SECOND;
            host->blamed_until = host->down_until + SIM_BLAME;
        }
    }
    world_run(world, 5 * SECOND);
    CLUSTER_EXPECT(world, chief_find(world, NULL) != NULL);
    for (unsigned n = 2 + world->n_hosts / 7; n > 0; n--)
        chief_submit(world, chief_find(world, NULL));
    world_run(world, 5 * SECOND);
}

/* All but those that are for good. */
static void end_faults(World *world)
{
    world->is_stormy = false;
    world->zookeeper_down_until = MIN(world->zookeeper_down_until, world->now);
    for (Chief *chief = world->chiefs; chief < world->chiefs + SIM_MASTERS; chief++) {
        chief->down_until = chief->paused_until = chief->deaf_until = chief->session.cut_until = 0;
        chief_wake(world, chief, 0);
    }
    for (Host *host = world->hosts; host < world->hosts + world->n_hosts; host++) {
        Nanos *faults[] = {&host->down_until, &host->mute_until, &host->broken_until,
                           &host->session.cut_until};
        for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
            *faults[i] = *faults[i] < FOR_GOOD ? MIN(*faults[i], world->now) : FOR_GOOD;
        if (host->blamed_until < FOR_GOOD)
            host->blamed_until = MIN(host->blamed_until, world->now + SIM_BLAME);
    }
    for (unsigned i = 0; i < world->stored->len; i++) {
        Stored *topology = world->stored->pdata[i];
        topology->crashes_until = MIN(topology->crashes_until, world->now);
    }
}

static void heal(World *world)
{
    end_faults(world);
    Nanos limit = world->now + LONGEST_HEALING;
    world_run(world, SIM_BLAME);
    for (const char *unrest;
         (unrest = find_unrest(world)) != NULL || world->now - world->written < 10 * SECOND;) {
        if (world->now > limit)
            world_fail(world, __FILE__, __LINE__, unrest != NULL ? unrest : "the writes go on");
        world_run(world, 2 * SECOND);
    }
}

static void simulate(uint64_t seed, unsigned n_hosts, Nanos storm, ClusterTally *tally)
{
    World world;
    world_init(&world, seed, n_hosts, tally);
    populate(&world);
    world.is_stormy = true;
    for (Nanos end = world.now + storm; world.now < end;) {
        make_trouble(&world);
        world_run(&world, world_below(&world, (uint32_t)(storm / MILLISECOND / 15)) * MILLISECOND);
    }
    heal(&world);
    world_clear(&world);
}

static void print_tally(const char *title, const ClusterTally *tally)
{
    printf(
        "%s: %lu writes, %lu refused and %lu in doubt; %lu terms, %lu expired sessions; %lu workers moved, "
        "%lu for "
        "silence; %lu merges, %lu rebalances, %lu live; %lu shortfalls; %lu launches, %lu adoptions, %lu "
        "lost pushes\n",
        title, tally->writes, tally->refused_writes, tally->doubtful_writes, tally->terms, tally->expiries,
        tally->moves, tally->moves_for_silence, tally->merges, tally->rebalances, tally->regroupings,
        tally->shortfalls, tally->launches, tally->adoptions, tally->lost_pushes);
    (void)fflush(stdout);
}

START_TEST(small_clusters_come_through_their_faults)
{
    Seeds seeds = seeds_choose(DEFAULT_SEEDS);
    ClusterTally tally = {0};
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++)
        simulate(seed, 1 + seed % 10, 100 * SECOND, &tally);
    print_tally("1 to 10 nodes", &tally);

    /* A simulation in which nothing goes wrong would show nothing. */
    if (seeds.count >= DEFAULT_SEEDS) {
        ck_assert(tally.refused_writes > 0 && tally.doubtful_writes > 0 && tally.expiries > 0 &&
                  tally.adoptions > 0);
        ck_assert(tally.moves_for_silence > 0 && tally.merges > 0 && tally.rebalances > 0 &&
                  tally.regroupings > 0 && tally.shortfalls > 0);
    }
}
END_TEST

/* One for every DEFAULT_SEEDS small ones. */
START_TEST(a_thousand_nodes_come_through_theirs)
{
    Seeds seeds = seeds_choose(DEFAULT_SEEDS);
    ClusterTally tally = {0};
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed += DEFAULT_SEEDS)
        simulate(seed, 1000, 30 * SECOND, &tally);
    print_tally("1,000 nodes", &tally);
}
END_TEST

START_TEST(a_seed_always_gives_the_same_run)
{
    ClusterTally first = {0};
    ClusterTally second = {0};
    simulate(3, 20, 60 * SECOND, &first);
    simulate(3, 20, 60 * SECOND, &second);
    ck_assert_mem_eq(&first, &second, sizeof first);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, small_clusters_come_through_their_faults);
    tcase_add_test(tests, a_thousand_nodes_come_through_theirs);
    tcase_add_test(tests, a_seed_always_gives_the_same_run);
}
