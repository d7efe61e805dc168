/* Times a supervisor's scheduling round, and the pause of a shard that moves. Prints one JSON object. */
#include "base/cores.h"
#include "engine/engine.h"
#include "engine/outbox.h"
#include "worker/petition.h"

#include <stdio.h>

#define N_WORKERS 100
#define EXECUTORS_PER_WORKER 10
#define N_ROUNDS 200

#define N_SHARDS 8
#define N_MOVES 1000
#define CALL (100 * MICROSECOND)
#define FEEDS_PER_MOVE 10
#define FEED_PERIOD_US 300
#define MOVER_BACKLOG 64

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static int compare_times(const void *one, const void *other)
{
    return (*(const Nanos *)one > *(const Nanos *)other) - (*(const Nanos *)one < *(const Nanos *)other);
}

static double percentile_ms(Nanos *times, size_t count, size_t percent)
{
    qsort(times, count, sizeof *times, compare_times);
    size_t place = (count - 1) * percent / 100;
    return (double)times[place] / MILLISECOND;
}

/* Scheduling. In the worst round every load has changed, a third of the executors are behind, there are lanes
 * to give by the thousand, and every worker is sent an answer. */

static Nanos time_round(Petition *const *petitions, Random *random)
{
    for (size_t i = 0; i < N_WORKERS; i++) {
        for (uint32_t j = 0; j < EXECUTORS_PER_WORKER; j++) {
            Claim *claim = &petitions[i]->claims[j];
            *claim = (Claim){.first_task = 1 + j * 64,
                             .last_task = (j + 1) * 64,
                             .load = random_below(random, 800) / 100.0,
                             .backlog = random_below(random, 3) == 0 ? random_below(random, 16) : 0,
                             .service_secs = 1e-3,
                             .cpu_share = j == 0 ? 1 : 0.02,
                             .lanes = claim->grant.lanes,
                             .most_lanes = 32};
        }
    }
    Nanos began = clock_now();
    grants_decide(petitions, N_WORKERS, (Budget){512, 8192});
    for (size_t i = 0; i < N_WORKERS; i++) {
        g_autoptr(json_object) answer = petition_grants_to_json(petitions[i]);
        conf_text(answer);
    }
    return clock_now() - began;
}

static void time_rounds(Nanos times[N_ROUNDS])
{
    static Claim claims[N_WORKERS][EXECUTORS_PER_WORKER];
    static Petition petitions[N_WORKERS];
    static char names[N_WORKERS][8];
    Petition *list[N_WORKERS];
    for (size_t i = 0; i < N_WORKERS; i++) {
        g_snprintf(names[i], sizeof names[i], "%zu", i / 4);
        petitions[i] =
            (Petition){names[i], i % 8 < 4 ? 0.02 : 0, 5000, .claims = claims[i], EXECUTORS_PER_WORKER};
        list[i] = &petitions[i];
    }
    Random random = {1};
    for (size_t round = 0; round < N_ROUNDS; round++)
        times[round] = time_round(list, &random);
}

/* Moving. One shard always has tuples, and goes to and fro between two lanes that serve others as well. A
 * pause is from the end of its last call on one thread to the start of its first on the other. */

static Task *mover;

/* The mover's state. */
static const Lane *last_lane;
static Nanos last_call_ended;
static Buffer pauses;

static void execute(const Lane *lane, const Task *task)
{
    if (task == mover && last_lane != NULL && lane != last_lane)
        *BUFFER_PUSH(&pauses, Nanos) = clock_now() - last_call_ended;
    for (Nanos end = cores_time_used(CLOCK_THREAD_CPUTIME_ID) + CALL;
         cores_time_used(CLOCK_THREAD_CPUTIME_ID) < end;) {
    }
    if (task == mover) {
        last_lane = lane;
        last_call_ended = clock_now();
    }
}

static void *run_lane(void *lane)
{
    for (Work work; lane_await(lane, clock_now(), &work), work.task != NULL;) {
        for (uint32_t i = 0; work.kind == WORK_TUPLES && i < work.count; i++)
            execute(lane, work.task);
        work_done(&work, work.count, false, clock_now());
    }
    return NULL;
}

static Topology *new_topology(json_object *conf)
{
    Topology *topology = topology_new();
    Component *source =
        topology_add_component(topology, &(ComponentSpec){"source", true, .parallelism_hint = 1});
    Component *bolt =
        topology_add_component(topology, &(ComponentSpec){"bolt", .parallelism_hint = 1,
                                                          "{\"topology.tasks\":" G_STRINGIFY(N_SHARDS) "}"});
    topology_add_stream(source, "default", NAMES("value"), true);
    topology_add_input(bolt, "source", "default", GROUPING_DIRECT, NAMES(NULL));
    topology_seal(topology, conf, NULL);
    return topology;
}

static void send_to(Outbox *outbox, const Task *task)
{
    Buffer values = {0};
    value_begin(&values, VALUE_LIST);
    value_put_integer(&values, 0);
    value_end_container(&values, 0, 1);
    const Emission emission = {component_stream(outbox->task->component, "default"), value_at(&values, 0),
                               task->id};
    outbox_emit(outbox, &emission, NULL, 0, clock_now(), NULL);
    buffer_clear(&values);
}

static void feed_and_move(Executor *executor, Outbox *outbox)
{
    for (uint32_t feed = 0; feed < N_MOVES * FEEDS_PER_MOVE; feed++) {
        for (uint64_t queued = task_queued(mover); queued < MOVER_BACKLOG; queued++)
            send_to(outbox, mover);
        send_to(outbox, executor->shards[1 + feed % (N_SHARDS - 1)]);
        outbox_flush(outbox, false, clock_now());
        if (feed % FEEDS_PER_MOVE == 0)
            shard_move(mover, executor->lanes[feed / FEEDS_PER_MOVE % 2]);
        g_usleep(FEED_PERIOD_US);
    }
}

static void time_moves(void)
{
    g_autoptr(json_object) conf = json_object_new_object();
    g_autoptr(Topology) topology = new_topology(conf);
    Engine *engine = engine_new(topology, conf, (EngineOptions){0}, NULL);
    mover = engine->tasks[topology_component(topology, "bolt")->first_task];
    Executor *executor = task_executor(mover);
    Lane *second = executor_add_lane(executor, &(bool){0}, NULL);
    for (uint32_t i = 1; i < N_SHARDS; i += 2)
        shard_move(executor->shards[i], second);
    engine_set_active(engine, true);
    GThread *threads[] = {g_thread_new("lane", run_lane, executor->lanes[0]),
                          g_thread_new("lane", run_lane, second)};

    Outbox outbox;
    outbox_init(&outbox, engine->tasks[topology_component(topology, "source")->first_task],
                (CustomGrouper){0});
    feed_and_move(executor, &outbox);
    engine_stop(engine);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        g_thread_join(threads[i]);
    outbox_clear(&outbox);
    engine_free(engine);
}

int main(void)
{
    Nanos rounds[N_ROUNDS];
    time_rounds(rounds);
    time_moves();
    size_t count = BUFFER_COUNT(&pauses, Nanos);
    if (count < N_MOVES / 2) {
        g_printerr("elastic_costs: the shard changed threads only %zu times: run it on a quiet machine\n",
                   count);
        return EXIT_FAILURE;
    }
    Nanos *times = BUFFER_ITEMS(&pauses, Nanos);
    printf("{\"round_median_ms\": %.3f, \"round_p99_ms\": %.3f, \"pauses\": %zu, \"pause_median_ms\": %.4f, "
           "\"pause_p99_ms\": %.4f, \"pause_max_ms\": %.4f}\n",
           percentile_ms(rounds, N_ROUNDS, 50), percentile_ms(rounds, N_ROUNDS, 99), count,
           percentile_ms(times, count, 50), percentile_ms(times, count, 99),
           percentile_ms(times, count, 100));
    return EXIT_SUCCESS;
}
