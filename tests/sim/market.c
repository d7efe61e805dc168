#include "sim/market.h"

#include <glib.h>
#include <math.h>

#define SHARDS_PER_EXECUTOR 256
#define N_SHARDS (MARKET_EXECUTORS * SHARDS_PER_EXECUTOR)
#define SHARD_BYTES 32768
#define TUPLE_BYTES 128
#define TUPLE_SECS 1e-3
#define ZIPF_EXPONENT 0.5

#define TICK_SECS 0.25
#define TICKS_PER_MINUTE 240
#define TICKS_PER_ROUND 8

typedef struct {
    const Trial *trial;
    Random dealer;           /* of keys */
    Random chance;           /* in what is measured */
    double *frequencies;     /* by rank */
    uint32_t *owners;        /* the shard of the key that has each rank */
    double parts[N_SHARDS];  /* of all tuples */
    double served[N_SHARDS]; /* tuples since the last round */
    bool has_just_moved;

    bool reach[MARKET_MOST_MACHINES];
    Quarters machines[MARKET_MOST_MACHINES];
    Borrower executors[MARKET_EXECUTORS];
    Lodger shards[N_SHARDS];
    Market market;
    Rival rival;
    Outcome sums;
} World;

static void reshuffle(World *world)
{
    memset(world->parts, 0, sizeof world->parts);
    for (uint32_t rank = world->trial->n_keys; rank-- > 0;) {
        uint32_t other = random_below(&world->dealer, rank + 1);
        uint32_t owner = world->owners[other];
        world->owners[other] = world->owners[rank];
        world->owners[rank] = owner;
        world->parts[owner] += world->frequencies[rank];
    }
}

static void deal_keys(World *world)
{
    uint32_t n_keys = world->trial->n_keys;
    world->frequencies = g_new(double, n_keys);
    world->owners = g_new(uint32_t, n_keys);
    double sum = 0;
    for (uint32_t rank = 0; rank < n_keys; rank++) {
        sum += world->frequencies[rank] = pow(rank + 1, -ZIPF_EXPONENT);
        world->owners[rank] = random_below(&world->dealer, N_SHARDS);
    }
    for (uint32_t rank = 0; rank < n_keys; rank++)
        world->frequencies[rank] /= sum;
    reshuffle(world);
}

static World *world_new(const Trial *trial)
{
    World *world = g_new0(World, 1);
    world->trial = trial;
    world->dealer = (Random){trial->seed};
    world->chance = (Random){random_next(&world->dealer)};
    for (uint32_t machine = 0; machine < trial->n_machines; machine++) {
        world->reach[machine] = true;
        world->machines[machine].cores = MARKET_CORES;
    }
    for (size_t i = 0; i < MARKET_EXECUTORS; i++) {
        Borrower *executor = &world->executors[i];
        *executor = (Borrower){(uint32_t)i % trial->n_machines, world->reach, 0,
                               &world->shards[i * SHARDS_PER_EXECUTOR], SHARDS_PER_EXECUTOR};
        for (uint32_t n = 0; n < SHARDS_PER_EXECUTOR; n++)
            executor->shards[n] = (Lodger){.state_bytes = SHARD_BYTES, .machine = executor->home};
    }
    world->market = (Market){world->machines, trial->n_machines, world->executors, MARKET_EXECUTORS};
    rival_init(&world->rival, &world->market, random_next(&world->dealer));
    deal_keys(world);
    return world;
}

/* Back-pressure holds the source to what the fullest machine and the hottest shard can take. */
static void serve(World *world)
{
    double by_machine[MARKET_MOST_MACHINES] = {0};
    double hottest = 0, fullest = 0, remote = 0;
    for (uint32_t i = 0; i < N_SHARDS; i++) {
        uint32_t machine = world->shards[i].machine;
        by_machine[machine] += world->parts[i];
        hottest = MAX(hottest, world->parts[i]);
        fullest = MAX(fullest, by_machine[machine]);
        remote += machine != world->executors[i / SHARDS_PER_EXECUTOR].home ? world->parts[i] : 0;
    }
    double tuples = fmin(1 / hottest, MARKET_CORES / fullest) * TICK_SECS / TUPLE_SECS;
    for (uint32_t i = 0; i < N_SHARDS; i++)
        world->served[i] += tuples * world->parts[i];
    world->sums.tuples += tuples;
    world->sums.remote_bytes += tuples * remote * TUPLE_BYTES;
    world->sums.ceiling_tuples +=
        fmin(1 / hottest, MARKET_CORES * world->trial->n_machines) * TICK_SECS / TUPLE_SECS;
}

/* A count with a Poisson count's variance, from the sum of three uniform numbers. */
static double count_by_chance(Random *random, double mean)
{
    uint64_t bits = random_next(random);
    double sum = (double)((bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff)) / 0xffff;
    return fmax(mean + (2 * sum - 3) * sqrt(mean), 0);
}

static void measure(World *world)
{
    const double secs = TICKS_PER_ROUND * TICK_SECS;
    for (uint32_t i = 0; i < MARKET_EXECUTORS; i++)
        world->executors[i].bytes_per_sec = 0;
    for (uint32_t i = 0; i < N_SHARDS; i++) {
        double rate = count_by_chance(&world->chance, world->served[i]) / secs;
        world->shards[i].load = rate * TUPLE_SECS;
        world->executors[i / SHARDS_PER_EXECUTOR].bytes_per_sec += rate * TUPLE_BYTES;
        world->served[i] = 0;
    }
}

/* As the master does, it trusts no figures from a round in which shards moved. */
static void hold_round(World *world)
{
    measure(world);
    if (world->has_just_moved) {
        world->has_just_moved = false;
        return;
    }
    g_autofree Lodger *before = g_memdup2(world->shards, sizeof world->shards);
    if (world->trial->broker == BROKER_BORA)
        lodging_decide(&world->market);
    else if (world->trial->broker == BROKER_BLIND)
        rival_decide_blindly(&world->rival, &world->market);
    else if (world->trial->broker == BROKER_NAIVE)
        rival_decide_naively(&world->rival, &world->market);
    for (uint32_t i = 0; i < N_SHARDS; i++) {
        if (before[i].machine != world->shards[i].machine) {
            world->sums.moved_bytes += SHARD_BYTES;
            world->has_just_moved = true;
        }
    }
}

Outcome market_simulate(const Trial *trial)
{
    g_autofree World *world = world_new(trial);
    uint32_t rate = trial->reshuffles_per_minute;
    for (uint32_t tick = 1; tick <= (1 + trial->minutes) * TICKS_PER_MINUTE; tick++) {
        serve(world);
        if (tick % TICKS_PER_ROUND == 0)
            hold_round(world);
        if (tick * rate % TICKS_PER_MINUTE < rate)
            reshuffle(world);
        if (tick == TICKS_PER_MINUTE)
            world->sums = (Outcome){0};
    }
    g_free(world->frequencies);
    g_free(world->owners);
    const Outcome *sums = &world->sums;
    double secs = trial->minutes * 60.0;
    return (Outcome){sums->tuples / secs, sums->ceiling_tuples / secs, sums->moved_bytes / secs,
                     sums->remote_bytes / secs};
}
