/* Shows the simulated cluster to the real arbiter as often as a master would, and carries out its moves. */
#include "estate.h"

#include "base/cores.h"
#include "policy/arbiter.h"

/* As a master's settings are by default. */
#define WINDOW_SECS 30
#define PERIOD_SECS 10
#define COOLDOWN (120 * SECOND)

#define RESTART_SECS 2.0

struct Mover {
    Queues *queues;
    MoverTotals totals;
    Scene scene;
    SceneMachine machines[ESTATE_MACHINES];
    SceneTopology topologies[ESTATE_SOURCES];
    SceneWorker workers[ESTATE_MOST_WORKERS];
    SceneExecutor executors[ESTATE_EXECUTORS];
    SceneComponent *components;
    SceneEdge *edges;
    Experience sums[ESTATE_EXECUTORS]; /* since the last round */
    double machine_loads[ESTATE_MACHINES][WINDOW_SECS];
    double worker_loads[ESTATE_MOST_WORKERS][WINDOW_SECS];
    double executor_loads[ESTATE_EXECUTORS][WINDOW_SECS];
};

Mover *mover_new(Queues *queues)
{
    const Estate *estate = queues->estate;
    const unsigned *first_workers = queues->seating.first_worker;
    Mover *mover = g_new0(Mover, 1);
    mover->queues = queues;
    mover->components = g_new(SceneComponent, estate->n_components);
    mover->edges = g_new(SceneEdge, (size_t)estate->n_components * ESTATE_MOST_INPUTS);
    for (unsigned i = 0; i < estate->n_components; i++)
        mover->components[i] = (SceneComponent){.mobility = MOBILITY_FREE};
    for (unsigned i = 0; i < estate->terrain.n_topologies; i++) {
        const Tenancy *tenancy = &estate->topologies[i];
        mover->topologies[i] =
            (SceneTopology){.components = &mover->components[tenancy->first_component],
                            .n_components = tenancy->n_components,
                            .edges = &mover->edges[(size_t)tenancy->first_component * ESTATE_MOST_INPUTS],
                            .executors = &mover->executors[tenancy->first_executor],
                            .n_executors = tenancy->n_executors,
                            .workers = &mover->workers[first_workers[i]],
                            .n_workers = first_workers[i + 1] - first_workers[i],
                            .is_live = true};
    }
    for (unsigned m = 0; m < ESTATE_MACHINES; m++)
        mover->machines[m] = (SceneMachine){.cores = estate->machines[m].cores,
                                            .is_open = true,
                                            .loads = mover->machine_loads[m],
                                            .access_secs = ESTATE_FAR_HOP / 2,
                                            .free_slots = estate->machines[m].ports->len};
    for (unsigned w = 0; w < first_workers[estate->terrain.n_topologies]; w++) {
        mover->workers[w] =
            (SceneWorker){queues->seating.machine_of[w], mover->worker_loads[w], RESTART_SECS};
        mover->machines[mover->workers[w].machine].free_slots--;
    }
    mover->scene = (Scene){.cooldown = COOLDOWN,
                           .n_secs = WINDOW_SECS,
                           .machines = mover->machines,
                           .n_machines = ESTATE_MACHINES,
                           .topologies = mover->topologies,
                           .n_topologies = estate->terrain.n_topologies};
    return mover;
}

MoverTotals mover_free(Mover *mover)
{
    MoverTotals totals = mover->totals;
    g_free(mover->components);
    g_free(mover->edges);
    g_free(mover);
    return totals;
}

/* ---- Measuring ---- */

static void measure_executor(Mover *mover, const Operator *component, unsigned index, unsigned first_sec)
{
    const Estate *estate = mover->queues->estate;
    const Seating *seating = &mover->queues->seating;
    unsigned worker = seating->worker_of[index];
    SceneExecutor *executor = &mover->executors[index];
    *executor = (SceneExecutor){
        .component = (uint32_t)(component - estate->components) -
                     estate->topologies[component->topology].first_component,
        .worker = worker - seating->first_worker[component->topology],
        .loads = mover->executor_loads[index],
        .service_secs = component->cpu + mover->sums[index].core_wait / PERIOD_SECS,
        .queue_secs = mover->sums[index].queue_wait / PERIOD_SECS,
        .lanes = 1,
        .most_lanes = 1,
        .halt_secs = ESTATE_PAUSE,
        .shuns = executor->shuns,
        .shuns_until = executor->shuns_until,
    };
    for (unsigned sec = 0; sec < WINDOW_SECS; sec++) {
        double tuples = component->tuples[first_sec + sec] * estate->shares[index];
        executor->rate += tuples / WINDOW_SECS;
        mover->executor_loads[index][sec] = tuples * component->cpu;
        mover->worker_loads[worker][sec] += tuples * component->cpu;
        mover->machine_loads[seating->machine_of[worker]][sec] += tuples * component->cpu;
    }
    executor->delay = executor->rate * (executor->service_secs - component->cpu);
}

static void measure(Mover *mover, unsigned first_sec)
{
    const Estate *estate = mover->queues->estate;
    memset(mover->machine_loads, 0, sizeof mover->machine_loads);
    memset(mover->worker_loads, 0, sizeof mover->worker_loads);
    for (unsigned i = 0; i < estate->terrain.n_topologies; i++)
        mover->topologies[i].n_edges = 0;
    for (unsigned i = 0; i < estate->n_components; i++) {
        const Operator *component = &estate->components[i];
        SceneTopology *topology = &mover->topologies[component->topology];
        unsigned first = estate->topologies[component->topology].first_component;
        for (unsigned n = 0; n < component->n_feeds; n++)
            topology->edges[topology->n_edges++] =
                (SceneEdge){component->feeds[n].source - first, i - first,
                            mover->queues->hops[(size_t)i * ESTATE_MOST_INPUTS + n] == 0};
        for (unsigned n = 0; n < component->count; n++)
            measure_executor(mover, component, component->first + n, first_sec);
    }
}

/* ---- Moving ---- */

static void carry_out(Mover *mover, const Move *move)
{
    Queues *queues = mover->queues;
    const Tenancy *tenancy = &queues->estate->topologies[move->topology];
    unsigned first_worker = queues->seating.first_worker[move->topology];
    /* In a topology that recovers, a worker stays with its files. */
    g_assert(move->executor != SCENE_NONE);
    queues->seating.worker_of[tenancy->first_executor + move->executor] = first_worker + move->to_worker;
    queues->experiences[tenancy->first_executor + move->executor].has_moved = true;
    mover->totals.n_moves++;
}

static void hold_round(Mover *mover, unsigned n_secs)
{
    measure(mover, n_secs - WINDOW_SECS);
    mover->scene.now = n_secs * SECOND;
    Nanos began = cores_time_used(CLOCK_THREAD_CPUTIME_ID);
    g_autoptr(Ruling) ruling = arbiter_decide(&mover->scene, 0);
    arbiter_remember(&mover->scene, ruling);
    Nanos taken = cores_time_used(CLOCK_THREAD_CPUTIME_ID) - began;
    mover->totals.longest_round = MAX(mover->totals.longest_round, taken);
    for (unsigned i = 0; i < ruling->moves->len; i++)
        carry_out(mover, &g_array_index(ruling->moves, Move, i));
    if (ruling->moves->len > 0)
        queues_find_hops(mover->queues);
}

void mover_follow(Mover *mover, unsigned sec)
{
    for (unsigned i = 0; i < ESTATE_EXECUTORS; i++) {
        mover->sums[i].core_wait += mover->queues->experiences[i].core_wait;
        mover->sums[i].queue_wait += mover->queues->experiences[i].queue_wait;
    }
    if ((sec + 1) % PERIOD_SECS != 0)
        return;
    if (sec + 1 >= WINDOW_SECS)
        hold_round(mover, sec + 1);
    memset(mover->sums, 0, sizeof mover->sums);
}
