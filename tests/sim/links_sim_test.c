/* The engine's simulation over two to four workers and their real links, while workers are killed, moved and
 * merged, connections break, and the network is cut.
 *
 * Beyond what that one asks: a tree that a fault has harmed must fail without waiting for a time-out, and a
 * tree may fail only if it was sent to or from a worker in trouble. */
#include "sim/network.h"
#include "sim/seeds.h"
#include "unit/suite.h"

#include <stdio.h>

#define DEFAULT_SEEDS 200
#define MOST_WORKERS 4
#define MOST_FAULTS 4
#define NODE "node"
/* The longest that it takes to notice a closed connection, and to notice anything once a cut has healed. */
#define NOTICE (100 * MILLISECOND)
#define NOTICE_AFTER_CUT SECOND

typedef struct {
    int port; /* 0 once it has been merged into another */
    int64_t since;
    GArray *executors;
    Nanos start_at; /* NEVER while it runs */
    Engine *engine;
    Crew crew;
    Endpoint *endpoint;
} Worker;

typedef struct {
    Model model;
    Network network;
    Worker workers[MOST_WORKERS];
    uint32_t n_workers;
    int last_port;
    unsigned faults;
} Spread;

static uint32_t pick(Spread *spread, uint32_t bound)
{
    return random_below(&spread->model.random, bound);
}

static Atlas *chart(const Spread *spread, const Worker *worker)
{
    Layout *layout = layout_new();
    for (const Worker *each = spread->workers; each < spread->workers + spread->n_workers; each++) {
        Site *site = layout_add(layout, NODE, "host", each->port, each->since);
        g_array_append_vals(site->executors, each->executors->data, each->executors->len);
    }
    layout_sort(layout);
    return atlas_new(spread->model.rig.topology, "id", layout, NODE, worker->port);
}

static void start_worker(Spread *spread, Worker *worker)
{
    Model *model = &spread->model;
    worker->start_at = NEVER;
    worker->engine = rig_new_engine(&model->rig, random_next(&model->random), worker->executors);
    crew_init(&worker->crew, model, worker->engine, 0);
    worker->endpoint = endpoint_new(&spread->network, worker->engine, chart(spread, worker), worker->port);
    g_ptr_array_add(worker->crew.actors, &worker->endpoint->actor);
}

static void end_worker(Worker *worker)
{
    if (worker->engine != NULL)
        crew_clear(&worker->crew);
    g_clear_pointer(&worker->engine, engine_free);
}

/* ---- Faults ---- */

static void trouble(Spread *spread, const Worker *worker, Nanos duration)
{
    for (unsigned i = 0; i < worker->executors->len; i++) {
        TaskRange range = g_array_index(worker->executors, TaskRange, i);
        for (Nanos *until = spread->model.troubled_until + range.first; range.count-- > 0; until++)
            *until = MAX(*until, spread->model.now + duration);
    }
}

static void kill_worker(Spread *spread, Worker *worker)
{
    end_worker(worker);
    worker->start_at = spread->model.now + (model_chance(&spread->model, 3) ? 1 : pick(spread, SECOND));
    trouble(spread, worker, NOTICE);
}

/* Each hears of it in its own time. */
static void announce_layout(Spread *spread)
{
    for (Worker *worker = spread->workers; worker < spread->workers + spread->n_workers; worker++) {
        if (worker->engine != NULL)
            endpoint_tell(worker->endpoint, chart(spread, worker), pick(spread, SECOND));
    }
}

static void move_worker(Spread *spread, Worker *worker)
{
    kill_worker(spread, worker);
    worker->port = ++spread->last_port;
    worker->since = worker->port;
    announce_layout(spread);
}

static void merge_last_worker(Spread *spread)
{
    Worker *last = &spread->workers[--spread->n_workers];
    Worker *heir = &spread->workers[pick(spread, spread->n_workers)];
    end_worker(last);
    g_array_append_vals(heir->executors, last->executors->data, last->executors->len);
    g_array_unref(last->executors);
    kill_worker(spread, heir);
    heir->since = ++spread->last_port;
    for (uint32_t i = 0; i < spread->n_workers; i++)
        trouble(spread, &spread->workers[i], SECOND + NOTICE);
    announce_layout(spread);
}

static void cause_fault(Spread *spread)
{
    Tally *tally = spread->model.tally;
    uint32_t first = pick(spread, spread->n_workers);
    Worker *one = &spread->workers[first];
    Worker *other = &spread->workers[(first + 1 + pick(spread, spread->n_workers - 1)) % spread->n_workers];
    uint32_t kind = pick(spread, 8);
    spread->faults++;
    if (kind < 2) {
        kill_worker(spread, one);
        tally->kills++;
    } else if (kind == 2) {
        move_worker(spread, one);
        tally->moves++;
    } else if (kind == 3 && spread->n_workers > 2) {
        merge_last_worker(spread);
        tally->merges++;
    } else if (kind < 6) {
        tally->breaks += network_break(&spread->network, one->port, other->port);
        trouble(spread, one, NOTICE_AFTER_CUT);
        trouble(spread, other, NOTICE_AFTER_CUT);
    } else {
        Nanos duration = (Nanos)pick(spread, 2 * SIM_LINK_TIMEOUT / MILLISECOND) * MILLISECOND;
        network_cut(&spread->network, one->port, other->port, duration);
        trouble(spread, one, duration + NOTICE_AFTER_CUT);
        trouble(spread, other, duration + NOTICE_AFTER_CUT);
        tally->cuts++;
    }
}

/* ---- A run ---- */

static void divide_executors(Spread *spread)
{
    const GPtrArray *lanes = spread->model.rig.engine->lanes;
    spread->n_workers = 2 + pick(spread, MIN(MOST_WORKERS, lanes->len) - 1);
    for (uint32_t i = 0; i < spread->n_workers; i++)
        spread->workers[i] = (Worker){.port = ++spread->last_port,
                                      .executors = g_array_new(false, false, sizeof(TaskRange)),
                                      .start_at = spread->model.now + pick(spread, 2) * MILLISECOND};
    for (unsigned i = 0; i < lanes->len; i++) {
        const Lane *lane = lanes->pdata[i];
        Worker *worker = &spread->workers[i < spread->n_workers ? i : pick(spread, spread->n_workers)];
        g_array_append_vals(worker->executors,
                            &(TaskRange){lane->executor->shards[0]->id, lane->executor->n_shards}, 1);
    }
}

static bool is_over(const Spread *spread)
{
    bool over = model_is_done(&spread->model);
    for (const Worker *worker = spread->workers; over && worker < spread->workers + spread->n_workers;
         worker++)
        over = worker->engine != NULL && engine_is_drained(worker->engine);
    return over;
}

static void take_step(Spread *spread)
{
    Actor *next = NULL;
    Worker *starter = spread->workers;
    for (Worker *worker = spread->workers; worker < spread->workers + spread->n_workers; worker++) {
        Actor *actor = worker->engine != NULL ? crew_next(&worker->crew) : NULL;
        if (actor != NULL && (next == NULL || actor->wake_at < next->wake_at))
            next = actor;
        if (worker->start_at < starter->start_at)
            starter = worker;
    }
    if (next != NULL && next->wake_at <= starter->start_at) {
        actor_run(next);
        return;
    }
    spread->model.now = MAX(spread->model.now, starter->start_at);
    start_worker(spread, starter);
}

static void simulate(uint64_t seed, Tally *tally)
{
    g_autofree Spread *spread = g_new0(Spread, 1);
    Model *model = &spread->model;
    model_init(model, seed, tally);
    network_init(&spread->network, model);
    divide_executors(spread);

    rig_capture_log();
    while (!is_over(spread)) {
        if (spread->faults < MOST_FAULTS && model_chance(model, 1000))
            cause_fault(spread);
        take_step(spread);
    }
    SIM_EXPECT(model, model->rig.reports->len == 0);
    for (Worker *worker = spread->workers; worker < spread->workers + spread->n_workers; worker++) {
        end_worker(worker);
        g_array_unref(worker->executors);
    }
    g_free(rig_take_log());
    network_clear(&spread->network);
    model_clear(model);
}

START_TEST(a_fault_fails_the_trees_that_it_touched_at_once_and_no_others)
{
    Seeds seeds = seeds_choose(DEFAULT_SEEDS);
    Tally tally = {0};
    for (uint64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++)
        simulate(seed, &tally);
    printf("%lu acks, %lu fails, of which %lu by a loss; %lu kills, %lu moves, %lu merges, %lu breaks, %lu "
           "cuts\n",
           tally.acks, tally.fails, tally.losses, tally.kills, tally.moves, tally.merges, tally.breaks,
           tally.cuts);
    (void)fflush(stdout);
    if (seeds.count >= DEFAULT_SEEDS)
        ck_assert(tally.acks > 0 && tally.losses > 0 && tally.kills > 0 && tally.moves > 0 &&
                  tally.merges > 0 && tally.breaks > 0 && tally.cuts > 0 && tally.cycles > 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_fault_fails_the_trees_that_it_touched_at_once_and_no_others);
}
