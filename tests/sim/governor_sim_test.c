/* The real engine, governor and policy in simulated time. Tuples arrive at random, on skewed keys, at a bolt
 * that waits a random time for each. */
#include "base/conf.h"
#include "sim/seeds.h"
#include "unit/rig.h"
#include "unit/scratch.h"
#include "unit/suite.h"
#include "worker/governor.h"

#include <math.h>

#define N_SHARDS 64
#define N_KEYS 10000
#define SERVICE MILLISECOND
#define DEFAULT_SEEDS 20
/* A steady run is so much longer than the others that only one seed in this many has one. */
#define SEEDS_PER_STEADY_RUN 20
/* A chance burst may still borrow lanes for a moment. */
#define MOST_STEADY_CHANGES 4

typedef struct {
    Lane *lane; /* NULL while it has no thread */
    Work work;  /* its task is NULL between turns */
    Nanos wake_at;
} Thread;

typedef struct {
    Rig rig;
    json_object *settings;
    Governor *governor;
    Executor *executor;
    Random random;
    Outbox source;
    Thread threads[N_SHARDS];
    Nanos now;
    Nanos govern_at;

    /* The load, and what has come of it in the latest stretch. */
    double hot_share; /* of the tuples, on one key */
    uint32_t key_shift;
    uint64_t executed;
    double total_latency;
    uint32_t changes; /* of the number of lanes */
} World;

static World world;

static double uniform(void)
{
    return (random_below(&world.random, UINT32_MAX) + 0.5) / UINT32_MAX;
}

static Nanos exponential(double mean)
{
    return 1 + (Nanos)(-log(uniform()) * mean);
}

static bool serve(G_GNUC_UNUSED void *context, Lane *lane, G_GNUC_UNUSED GError **error)
{
    if (lane->executor == world.executor)
        world.threads[lane->number] = (Thread){.lane = lane, .wake_at = world.now};
    return true;
}

static bool find_no_supervisor(G_GNUC_UNUSED void *context, G_GNUC_UNUSED json_object *body)
{
    return false;
}

static void on_strain(G_GNUC_UNUSED void *context)
{
    world.govern_at = world.now;
}

static void start(uint64_t seed, const char *conf)
{
    world = (World){
        .random = {seed}, .now = SECOND, .settings = conf_parse("{\"bora.supervisor.cores\": 1000}", NULL)};
    rig_init(&world.rig, conf);
    rig_add(&world.rig, "source", true, 1, NULL);
    rig_subscribe(
        rig_add(&world.rig, "count", false, 1, "{\"topology.tasks\": 64, \"bora.elastic.max.lanes\": 32}"),
        "source", GROUPING_FIELDS);
    rig_start(&world.rig, seed);
    world.rig.engine->options.on_strain = on_strain;
    world.executor = task_executor(rig_task(&world.rig, "count", 0));
    outbox_init(&world.source, rig_task(&world.rig, "source", 0), (CustomGrouper){0});
    serve(NULL, world.executor->lanes[0], NULL);
    world.governor = governor_new(
        world.rig.engine,
        &(GovernorOptions){world.rig.conf, world.settings, serve, find_no_supervisor, NULL, NULL, NULL},
        world.now);
    rig_capture_log();
}

/* Returns the log, for the caller to free. */
static char *stop(void)
{
    governor_free(world.governor);
    outbox_clear(&world.source);
    json_object_put(world.settings);
    rig_clear(&world.rig);
    return rig_take_log();
}

/* The square of a uniform number is Zipf's law with an exponent of 0.5. */
static void arrive(void)
{
    uint32_t key = uniform() < world.hot_share ? 0 : (uint32_t)(pow(uniform(), 2) * N_KEYS);
    Buffer values = {0};
    value_begin(&values, VALUE_LIST);
    value_put_integer(&values, key + world.key_shift);
    value_put_integer(&values, world.now);
    value_end_container(&values, 0, 2);
    const Emission emission = {component_stream(world.source.task->component, "default"),
                               value_at(&values, 0), 0};
    outbox_emit(&world.source, &emission, NULL, 0, world.now, NULL);
    outbox_flush(&world.source, false, world.now);
    buffer_clear(&values);
}

static void step(Thread *thread)
{
    Work *work = &thread->work;
    if (work->task != NULL && work->kind == WORK_TUPLES) {
        const Value *values = batch_values(work->batch, batch_row(work->batch, work->first));
        world.total_latency += (double)(world.now - value_integer(value_item(values, 1)));
        world.executed++;
    }
    if (work->task != NULL)
        work_done(work, 1, false, world.now);
    thread->wake_at = NEVER;
    if (!lane_next(thread->lane, world.now, work, &thread->wake_at))
        work->task = NULL;
    else if (work->kind == WORK_LEAVE)
        thread->lane = NULL;
    else
        thread->wake_at = world.now + (work->kind == WORK_TUPLES ? exponential(SERVICE) : 0);
}

static Thread *next_thread(void)
{
    Thread *next = world.threads;
    for (Thread *thread = world.threads; thread < world.threads + N_SHARDS; thread++) {
        if (thread->lane != NULL && thread->work.task == NULL && waker_take(&thread->lane->waker))
            thread->wake_at = world.now;
        if (thread->lane != NULL && thread->wake_at < next->wake_at)
            next = thread;
    }
    return next;
}

/* Returns the mean latency in that time, in service times. */
static double run_for(Nanos time, double load)
{
    Nanos end = world.now + time;
    Nanos arrival = load > 0 ? world.now + exponential(SERVICE / load) : NEVER;
    world.executed = world.changes = 0;
    world.total_latency = 0;
    while (world.now < end) {
        Thread *thread = next_thread();
        world.now = MAX(world.now, MIN(MIN(thread->wake_at, arrival), MIN(world.govern_at, end)));
        if (world.now >= world.govern_at) {
            uint32_t lanes = world.executor->n_lanes;
            world.govern_at = governor_advance(world.governor, world.now);
            world.changes += world.executor->n_lanes != lanes;
        } else if (world.now >= arrival) {
            arrive();
            arrival += exponential(SERVICE / load);
        } else if (world.now >= thread->wake_at) {
            step(thread);
        }
    }
    return world.total_latency / (double)MAX(world.executed, 1) / SERVICE;
}

static const double steady_loads[] = {0.02, 0.3, 1, 3, 8};

START_TEST(a_steady_load_moves_nothing_and_hardly_waits)
{
    Seeds seeds = seeds_choose(DEFAULT_SEEDS);
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed += SEEDS_PER_STEADY_RUN) {
        start(seed, "{}");
        run_for(20 * SECOND, steady_loads[_i]);
        uint64_t moves = world.executor->n_moves;
        double latency = run_for(20 * SECOND, steady_loads[_i]);
        moves = world.executor->n_moves - moves;
        uint32_t changes = world.changes;
        g_autofree char *log = stop();
        if (moves > 0 || changes > MOST_STEADY_CHANGES || latency > 1.4)
            ck_abort_msg("seed %d: %d moves, %u changes, latency %.2f:\n%.1500s", (int)seed, (int)moves,
                         changes, latency, log + strlen(log) - MIN(strlen(log), 1500));
    }
}
END_TEST

START_TEST(lanes_follow_a_step_within_milliseconds_and_go_back)
{
    Seeds seeds = seeds_choose(DEFAULT_SEEDS);
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
        start(seed, "{}");
        run_for(SECOND + (Nanos)seed * MILLISECOND, 0);
        run_for(15 * MILLISECOND, 10);
        uint32_t soon = world.executor->n_lanes;
        run_for(100 * MILLISECOND, 10);
        double latency = run_for(200 * MILLISECOND, 10);
        run_for(5 * SECOND, 0);
        uint32_t at_last = world.executor->n_lanes;
        g_autofree char *log = stop();
        if (soon < 2 || latency > 2 || at_last > 1)
            ck_abort_msg("seed %d: %u lanes, latency %.2f, then %u lanes:\n%.1500s", (int)seed, soon, latency,
                         at_last, log);
        ck_assert_contains(log, "count:2-65: 1 -> ");
        ck_assert_contains(log, "-> 1 lane, since it no longer needs them");
    }
}
END_TEST

START_TEST(homes_follow_the_keys)
{
    start(1, "{}");
    world.hot_share = 0.05;
    run_for(10 * SECOND, 10);
    uint64_t moves = world.executor->n_moves;
    double worst = 0;
    for (int shuffle = 1; shuffle <= 5; shuffle++) {
        world.key_shift = 17 * (uint32_t)shuffle;
        worst = fmax(worst, run_for(3 * SECOND, 10));
    }
    moves = world.executor->n_moves - moves;
    g_autofree char *log = stop();
    ck_assert_double_lt(worst, 2);
    ck_assert_msg(moves > 0 && moves <= 40, "%d moves", (int)moves);
    ck_assert_contains(log, "since one of ");
}
END_TEST

START_TEST(one_hot_key_gets_one_lane_and_is_named_as_the_limit)
{
    start(1, "{}");
    world.hot_share = 1;
    run_for(2 * SECOND, 3);
    uint32_t lanes = world.executor->n_lanes;
    const char *limit = world.executor->limit;
    g_free(stop());
    ck_assert_uint_eq(lanes, 1);
    ck_assert_str_eq(limit, "shards");
}
END_TEST

START_TEST(an_easy_target_takes_fewer_lanes)
{
    uint32_t lanes[2];
    double latency = 0;
    for (int has_target = 0; has_target < 2; has_target++) {
        start(1, has_target ? "{\"bora.latency.target.millis\": 8}" : "{}");
        run_for(10 * SECOND, 5.2);
        lanes[has_target] = 0;
        for (int second = 0; second < 10; second++) {
            latency = has_target ? fmax(latency, run_for(SECOND, 5.2)) : run_for(SECOND, 5.2);
            lanes[has_target] += world.executor->n_lanes;
        }
        g_free(stop());
    }
    ck_assert_uint_lt(lanes[1], lanes[0]);
    ck_assert_double_lt(latency, 8);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_steady_load_moves_nothing_and_hardly_waits, 0, G_N_ELEMENTS(steady_loads));
    tcase_add_test(tests, lanes_follow_a_step_within_milliseconds_and_go_back);
    tcase_add_test(tests, homes_follow_the_keys);
    tcase_add_test(tests, one_hot_key_gets_one_lane_and_is_named_as_the_limit);
    tcase_add_test(tests, an_easy_target_takes_fewer_lanes);
}
