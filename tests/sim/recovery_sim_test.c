/* Each recovery mode keeps its promise, on random topologies, whatever is killed, cut, moved or damaged. */
#include "sim/recovery.h"

#include "base/files.h"
#include "base/log.h"
#include "sim/seeds.h"
#include "state/ward_parts.h"
#include "unit/suite.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define STEP (50 * MILLISECOND)
#define N_LAST_NUMBERS 40
#define LONGEST_WAIT (60 * SECOND)

static void begin(World *world, uint64_t seed, Census *census, uint32_t least_workers, bool has_only_standbys)
{
    *world =
        (World){.seed = seed, .random = {seed}, .now = 1000 * SECOND, .census = census, .log_limit = 1 << 24};
    world->n_workers = least_workers + random_below(&world->random, MOST_WORKERS + 1 - least_workers);
    graph_invent(world, has_only_standbys);
    world_begin(world);
}

static void feed(World *world, uint32_t count, Nanos duration)
{
    world->n_allowed = MIN(world->n_allowed + count, N_NUMBERS - N_LAST_NUMBERS);
    world_run(world, duration);
}

static void await(World *world, bool (*condition)(const World *world))
{
    for (Nanos end = world->now + LONGEST_WAIT; !condition(world); world_run(world, 7 * MILLISECOND))
        EXPECT(world, world->now < end);
}

/* Every task is where it should be, with any twin, and all have had a checkpoint since. */
static bool is_at_peace(const World *world)
{
    for (const Worker *worker = world->workers; worker < world->workers + world->n_workers; worker++) {
        const Ward *ward = worker->ward;
        if (ward == NULL || !ward->council.is_settled)
            return false;
        const Accord *accord = &ward->plan->accord;
        if (geography_count(ward->geography, accord->members) < world->n_workers ||
            round_of(accord->horizon.floor) != round_of(accord->view))
            return false;
        for (uint32_t id = 1; id <= ward->wiring.n_tasks; id++) {
            const Task *task = wiring_task(&ward->wiring, id);
            Berth berth = accord->berths[id];
            if (task != NULL &&
                (geography_wanted(ward->geography, accord->members, task, berth.holder) != berth.holder ||
                 (task_protection(task)->mode == MODE_ACTIVE && berth.twin == RANK_NONE)))
                return false;
        }
    }
    return true;
}

static bool is_all_acked(const World *world)
{
    for (uint32_t number = 0; number < world->n_allowed; number++) {
        const Component *spout =
            topology_component_of_task(world->rig.topology, world->sources[number % world->n_sources]);
        if (component_has_escrow(spout) && !world->is_acked[number])
            return false;
    }
    return true;
}

static void finish(World *world)
{
    uint32_t n_troubled = world->n_allowed;
    world->n_allowed += N_LAST_NUMBERS;
    await(world, judge_is_quiet);
    judge_promises(world, n_troubled);
}

/* Faults */

static Worker *any_worker(World *world)
{
    return &world->workers[random_below(&world->random, world->n_workers)];
}

static Nanos any_duration(World *world)
{
    return (Nanos)random_below(&world->random, world_chance(world, 3) ? 3000 : 100) * MILLISECOND;
}

static void kill_some(World *world)
{
    do {
        world_kill(world, any_worker(world), any_duration(world));
        world->census->kills++;
    } while (world_chance(world, 3));
}

/* Sometimes it looks like a death, so that both sides go on. */
static void cut_some_off(World *world)
{
    uint32_t side = (uint32_t)random_next(&world->random);
    bool looks_dead = world_chance(world, 2);
    Nanos duration = any_duration(world);
    for (uint32_t one = 0; one < world->n_workers; one++) {
        for (uint32_t other = 0; other < one; other++) {
            if ((side >> one & 1) != (side >> other & 1))
                world_break(world, one, other, looks_dead ? LINK_CLOSED : LINK_LOST,
                            looks_dead ? 0 : PATIENCE, duration);
        }
    }
    world->census->cuts++;
}

static void kill_code(World *world)
{
    Worker *worker = any_worker(world);
    Code *code = &worker->codes[1 + random_below(&world->random, world->rig.topology->n_tasks)];
    if (!code->is_open || !worker->engine->keeps_logs || component_is_durable(code->task->component))
        return;
    task_lose(code->task);
    world->census->deaths++;
}

static void move_some(World *world)
{
    do
        world->lodgings[1 + random_below(&world->random, world->rig.topology->n_tasks)] =
            world_chance(world, 3) ? RANK_NONE : any_worker(world)->rank;
    while (!world_chance(world, 3));
    any_worker(world)->is_draining = world_chance(world, 3);
    world_redirect(world);
    world->census->moves++;
}

static void upset(World *world)
{
    uint32_t choice = random_below(&world->random, 10);
    if (choice < 3) {
        kill_some(world);
    } else if (choice < 4) {
        world_break(world, any_worker(world)->rank, any_worker(world)->rank, LINK_LOST, 0,
                    any_duration(world));
        world->census->breaks++;
    } else if (choice < 6) {
        cut_some_off(world);
    } else if (choice < 7) {
        kill_code(world);
    } else if (choice < 9) {
        move_some(world);
    } else if (!graph_has(world, component_is_durable)) {
        any_worker(world)->is_disk_full ^= true;
        world->census->full_disks++;
    }
}

static void free_disks(World *world)
{
    for (Worker *worker = world->workers; worker < world->workers + world->n_workers; worker++)
        worker->is_disk_full = false;
}

/* A new machine takes its place. */
static void wipe_one(World *world)
{
    Worker *worker = any_worker(world);
    world_kill(world, worker, any_duration(world));
    files_remove(worker->dir);
    world->census->wipes++;
}

static void spoil(World *world, const Ward *ward, uint32_t task, CheckpointId id)
{
    g_autofree char *name = cellar_name(task, id);
    g_autofree char *path = g_build_filename(ward->options.dir, name, NULL);
    int fd = open(path, O_WRONLY);
    if (fd < 0)
        return;
    EXPECT(world, world_chance(world, 2) ? pwrite(fd, "damage", 6, CHECKPOINT_HEADER_BYTES + 8) == 6
                                         : ftruncate(fd, CHECKPOINT_HEADER_BYTES + 8) == 0);
    close(fd);
}

/* Every copy of a task's last committed checkpoint, and then the workers that could do without it. */
static void damage_one(World *world)
{
    const Accord *accord = &world->workers[0].ward->plan->accord;
    uint32_t task = 1 + random_below(&world->random, world->rig.topology->n_tasks);
    const CheckpointId id = {accord->horizon.committed, accord->berths[task].life};
    for (Worker *worker = world->workers; worker < world->workers + world->n_workers; worker++)
        spoil(world, worker->ward, task, id);
    for (Worker *worker = world->workers; worker < world->workers + world->n_workers; worker++)
        world_kill(world, worker, any_duration(world));
    world->may_complain = true;
    world->census->damages++;
}

static void harm_disks(World *world)
{
    bool may_wipe = world->n_workers > 1 && !graph_has(world, component_is_durable);
    bool may_damage = !world->may_complain;
    free_disks(world);
    await(world, is_at_peace);
    feed(world, 10, STEP);
    await(world, is_at_peace);
    if (may_damage && world_chance(world, 2))
        damage_one(world);
    else if (may_wipe)
        wipe_one(world);
}

static void run_with_faults(uint64_t seed, Census *census)
{
    World world;
    begin(&world, seed, census, 1, false);
    world.log_limit = world_chance(&world, 4) ? 8192 : world.log_limit;
    for (uint32_t calm = 2 + random_below(&world.random, 20); world.n_allowed < N_NUMBERS - N_LAST_NUMBERS;) {
        feed(&world, random_below(&world.random, 12), (Nanos)random_below(&world.random, 2 * STEP));
        if (world_chance(&world, calm))
            upset(&world);
        if (world_chance(&world, 80))
            harm_disks(&world);
    }
    free_disks(&world);
    world_run(&world, 3 * SECOND);
    await(&world, is_at_peace);
    finish(&world);
    await(&world, is_all_acked);
    world_end(&world);
}

static void prepare(void)
{
    g_autoptr(json_object) levels =
        json_tokener_parse(g_getenv("SIM_LOG") != NULL ? "{}" : "{\"ROOT\": \"ERROR\"}");
    log_set_levels(levels);
    signal(SIGXFSZ, SIG_IGN);
}

START_TEST(every_mode_keeps_its_promise)
{
    prepare();
    Seeds seeds = seeds_choose(70);
    Census census = {0};
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++)
        run_with_faults(seed, &census);
    const unsigned long counts[] = {census.kills,
                                    census.breaks,
                                    census.cuts,
                                    census.deaths,
                                    census.moves,
                                    census.wipes,
                                    census.full_disks,
                                    census.damages,
                                    census.restores,
                                    census.changes,
                                    census.twins,
                                    census.foretastes,
                                    census.in_cycles,
                                    census.complaints,
                                    census.failed_trees,
                                    census.durables,
                                    census.histories,
                                    census.undisturbed,
                                    census.judged[MODE_AMNESIA],
                                    census.judged[MODE_UPSTREAM],
                                    census.judged[MODE_PASSIVE],
                                    census.judged[MODE_ACTIVE],
                                    census.precisions[PRECISION_AT_LEAST_ONCE],
                                    census.precisions[PRECISION_EXACT]};
    for (size_t i = 0; seeds.count >= 70 && i < G_N_ELEMENTS(counts); i++)
        ck_assert_msg(counts[i] > 0, "the seeds no longer bring about case %zu", i);
}
END_TEST

/* A durable spout that had moved starts at home without its log, unless it waits. */
START_TEST(a_durable_spout_waits_for_a_worker_that_may_have_its_log)
{
    prepare();
    Census census = {0};
    run_with_faults(1056, &census);
    ck_assert(census.durables > 0 && census.moves > 0);
}
END_TEST

/* One death */

static bool has_twin(const Task *task)
{
    return task_protection(task)->mode == MODE_ACTIVE;
}

/* A twin makes its primary's death nobody else's business. A rollback spreads only to those that are strict.
 */
static void mark_affected(const Task *task, bool *is_affected)
{
    if (is_affected[task->id])
        return;
    is_affected[task->id] = true;
    for (uint32_t i = 0; i < task->n_channels; i++) {
        if (task_protection(task->channels[i].destination)->is_strict)
            mark_affected(task->channels[i].destination, is_affected);
    }
}

/* Nothing brings the worker back, as when no master is left to replace its machine. */
static void run_with_one_death(uint64_t seed, Census *census)
{
    World world;
    begin(&world, seed, census, 2, true);
    feed(&world, 50, SECOND);
    await(&world, is_at_peace);
    for (uint32_t left = random_below(&world.random, 20); left > 0; left--)
        feed(&world, 10, (Nanos)random_below(&world.random, STEP));
    Worker *victim = any_worker(&world);
    bool is_affected[MOST_TASKS] = {0};
    uint32_t n_starts[MOST_TASKS];
    memcpy(n_starts, world.n_starts, sizeof n_starts);
    const Topology *topology = world.rig.topology;
    for (uint32_t id = 1; id <= topology->n_tasks; id++) {
        const Task *task = world.rig.engine->tasks[id];
        if (task != NULL && world.homes[id] == victim->rank && !has_twin(task))
            mark_affected(task, is_affected);
    }
    world_kill(&world, victim, NEVER);
    feed(&world, 20, 500 * MILLISECOND);
    for (uint32_t id = 1; id <= topology->n_tasks; id++) {
        EXPECT(&world, is_affected[id] || world.n_starts[id] == n_starts[id]);
        census->takeovers += world.n_starts[id] > n_starts[id];
    }
    finish(&world);
    world_end(&world);
}

START_TEST(standbys_take_over_and_only_the_affected_start_again)
{
    prepare();
    Seeds seeds = seeds_choose(30);
    Census census = {0};
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++)
        run_with_one_death(seed, &census);
    ck_assert(seeds.count < 10 || census.takeovers > 0);
}
END_TEST

/* Moves alone */

static bool is_in_cycle(const Component *component)
{
    return component->cycle != 0;
}

static void run_with_moves(uint64_t seed, Census *census)
{
    World world;
    begin(&world, seed, census, 2, true);
    await(&world, is_at_peace);
    unsigned long n_failed = census->failed_trees;
    for (unsigned i = 0; i < 2 && !graph_has(&world, is_in_cycle); i++) {
        move_some(&world);
        for (unsigned step = 0; step < 250; step++)
            feed(&world, 1, 8 * MILLISECOND);
        census->escrows += graph_has(&world, component_has_escrow);
    }
    finish(&world);
    await(&world, is_all_acked);
    EXPECT(&world, census->failed_trees == n_failed);
    world_end(&world);
}

START_TEST(a_move_fails_no_tree_and_loses_no_ack)
{
    prepare();
    Seeds seeds = seeds_choose(15);
    Census census = {0};
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++)
        run_with_moves(seed, &census);
    ck_assert(seeds.count < 10 || census.escrows > 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 600);
    tcase_add_test(tests, every_mode_keeps_its_promise);
    tcase_add_test(tests, a_durable_spout_waits_for_a_worker_that_may_have_its_log);
    tcase_add_test(tests, standbys_take_over_and_only_the_affected_start_again);
    tcase_add_test(tests, a_move_fails_no_tree_and_loses_no_ack);
}
