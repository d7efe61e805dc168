#include "policy/stage.h"

#include "policy/series.h"

#include <math.h>

#define ROUNDING 1e-9

static void add_scaled(double *sum, const double *values, uint32_t count, double times)
{
    for (uint32_t i = 0; values != NULL && i < count; i++)
        sum[i] += times * values[i];
}

static void init_topology(StageTopology *staged, const Scene *scene, const SceneTopology *topology)
{
    *staged = (StageTopology){.workers = g_new(StageWorker, topology->n_workers),
                              .executors = g_new(StageExecutor, topology->n_executors)};
    for (uint32_t i = 0; i < topology->n_workers; i++) {
        const SceneWorker *worker = &topology->workers[i];
        staged->workers[i] = (StageWorker){worker->machine, series_mean(worker->loads, scene->n_secs),
                                           g_new0(double, scene->n_resources), .mobility = MOBILITY_FREE};
    }
    for (uint32_t i = 0; i < topology->n_executors; i++) {
        const SceneExecutor *executor = &topology->executors[i];
        const SceneComponent *component = &topology->components[executor->component];
        StageWorker *worker = &staged->workers[executor->worker];
        staged->executors[i] = (StageExecutor){executor->worker, series_mean(executor->loads, scene->n_secs)};
        add_scaled(worker->reserves, component->reserves, scene->n_resources, 1);
        worker->n_executors++;
        worker->mobility = MIN(worker->mobility, component->mobility);
        worker->has_shunners |= scene->now < executor->shuns_until;
    }
}

void stage_init(Stage *stage, const Scene *scene, Obstacles waived)
{
    *stage = (Stage){scene, waived, g_new(StageMachine, scene->n_machines),
                     g_new(StageTopology, scene->n_topologies), g_array_new(false, false, sizeof(Move))};
    for (uint32_t i = 0; i < scene->n_machines; i++) {
        const SceneMachine *machine = &scene->machines[i];
        double load = series_mean(machine->loads, scene->n_secs);
        stage->machines[i] =
            (StageMachine){load, load, g_memdup2(machine->loads, scene->n_secs * sizeof(double)),
                           g_memdup2(machine->room, scene->n_resources * sizeof(double)),
                           .free_slots = (int)machine->free_slots};
    }
    for (uint32_t i = 0; i < scene->n_topologies; i++)
        init_topology(&stage->topologies[i], scene, &scene->topologies[i]);
}

void stage_clear(Stage *stage)
{
    for (uint32_t i = 0; i < stage->scene->n_machines; i++) {
        g_free(stage->machines[i].loads);
        g_free(stage->machines[i].room);
    }
    for (uint32_t i = 0; i < stage->scene->n_topologies; i++) {
        for (uint32_t n = 0; n < stage->scene->topologies[i].n_workers; n++)
            g_free(stage->topologies[i].workers[n].reserves);
        g_free(stage->topologies[i].workers);
        g_free(stage->topologies[i].executors);
    }
    g_free(stage->machines);
    g_free(stage->topologies);
    g_array_unref(stage->moves);
}

/* ---- The rules ---- */

bool stage_is_free(const Stage *stage, uint32_t machine)
{
    const SceneMachine *facts = &stage->scene->machines[machine];
    return facts->is_open && facts->cores > 0 && !stage->machines[machine].is_taken;
}

const double *stage_loads_of(const Stage *stage, const Move *move)
{
    const SceneTopology *topology = &stage->scene->topologies[move->topology];
    return move->executor != SCENE_NONE ? topology->executors[move->executor].loads
                                        : topology->workers[move->worker].loads;
}

static const double *reserves_of(const Stage *stage, const Move *move)
{
    const SceneTopology *topology = &stage->scene->topologies[move->topology];
    return move->executor != SCENE_NONE
               ? topology->components[topology->executors[move->executor].component].reserves
               : stage->topologies[move->topology].workers[move->worker].reserves;
}

static bool has_moved_whole(const Stage *stage, uint32_t topology, uint32_t worker)
{
    return stage->topologies[topology].workers[worker].machine !=
           stage->scene->topologies[topology].workers[worker].machine;
}

/* Nothing moves twice in a round, and a restart leaves no worker empty. */
static bool can_leave(const Stage *stage, const Move *move)
{
    const SceneTopology *topology = &stage->scene->topologies[move->topology];
    const StageTopology *staged = &stage->topologies[move->topology];
    const StageWorker *worker = &staged->workers[move->worker];
    if (topology->is_held || has_moved_whole(stage, move->topology, move->worker))
        return false;
    if (move->executor == SCENE_NONE)
        return !topology->is_live && worker->n_exchanges == 0 && worker->n_executors > 0;
    return staged->executors[move->executor].worker == topology->executors[move->executor].worker &&
           (topology->is_live || worker->n_executors > 1);
}

static Obstacles find_cooling(const Stage *stage, Nanos rests_until)
{
    return stage->scene->now < rests_until ? OBSTACLE_COOLING : 0;
}

/* A backlog that grows through a whole rest costs far more than a live move does. */
static bool is_rescue(const Stage *stage, const Move *move)
{
    return move->cause == CAUSE_SHIFT && stage->scene->topologies[move->topology].is_live &&
           stage->machines[move->from].load_before >=
               SCENE_SWAMPED * stage->scene->machines[move->from].cores;
}

bool stage_lift(const Stage *stage, Move *move)
{
    const Scene *scene = stage->scene;
    const SceneTopology *topology = &scene->topologies[move->topology];
    const StageTopology *staged = &stage->topologies[move->topology];
    const StageWorker *worker = &staged->workers[move->worker];
    if (!can_leave(stage, move) || !stage_is_free(stage, worker->machine))
        return false;
    Mobility mobility = topology->is_live
                            ? topology->components[topology->executors[move->executor].component].mobility
                            : worker->mobility;
    move->from = worker->machine;
    move->load = move->executor != SCENE_NONE ? staged->executors[move->executor].load : worker->load;
    move->pause_secs = topology->is_live ? topology->executors[move->executor].halt_secs
                                         : topology->workers[move->worker].restart_secs;
    Nanos rests_until = MAX(topology->rests_until, scene->machines[move->from].rests_until);
    move->obstacles = (is_rescue(stage, move) ? 0 : find_cooling(stage, rests_until)) |
                      (topology->is_switched_off ? OBSTACLE_SWITCH : 0) |
                      (mobility == MOBILITY_REFUSED ? OBSTACLE_CONSENT : 0);
    return mobility != MOBILITY_FIXED && (move->obstacles & ~stage->waived) == 0 &&
           !series_is_constant(stage_loads_of(stage, move), scene->n_secs);
}

static bool shuns(const Scene *scene, const SceneExecutor *executor, uint32_t machine)
{
    return scene->now < executor->shuns_until && executor->shuns == machine;
}

static bool would_undo(const Stage *stage, const Move *move)
{
    const SceneTopology *topology = &stage->scene->topologies[move->topology];
    if (move->executor != SCENE_NONE)
        return shuns(stage->scene, &topology->executors[move->executor], move->to);
    bool may = stage->topologies[move->topology].workers[move->worker].has_shunners;
    for (uint32_t i = 0; may && i < topology->n_executors; i++) {
        if (topology->executors[i].worker == move->worker &&
            shuns(stage->scene, &topology->executors[i], move->to))
            return true;
    }
    return false;
}

static bool has_room(const Stage *stage, const Move *move)
{
    const double *reserves = reserves_of(stage, move);
    for (uint32_t i = 0; reserves != NULL && i < stage->scene->n_resources; i++) {
        if (reserves[i] > 0 && reserves[i] > stage->machines[move->to].room[i] + ROUNDING)
            return false;
    }
    return true;
}

bool stage_aim(const Stage *stage, Move *move, uint32_t to, uint32_t to_worker)
{
    const SceneTopology *topology = &stage->scene->topologies[move->topology];
    bool is_whole = move->executor == SCENE_NONE;
    if (to == move->from || !stage_is_free(stage, to) || (!is_whole && to_worker == SCENE_NONE))
        return false;
    move->to = to;
    move->to_worker = is_whole ? SCENE_NONE : to_worker;
    if (!is_whole && !topology->is_live) {
        Mobility mobility = stage->topologies[move->topology].workers[to_worker].mobility;
        if (mobility == MOBILITY_FIXED)
            return false;
        move->obstacles |= mobility == MOBILITY_REFUSED ? OBSTACLE_CONSENT : 0;
        move->pause_secs = fmax(move->pause_secs, topology->workers[to_worker].restart_secs);
    }
    move->obstacles |= find_cooling(stage, stage->scene->machines[to].rests_until) |
                       (would_undo(stage, move) ? OBSTACLE_UNDOING : 0) |
                       (has_room(stage, move) ? 0 : OBSTACLE_ROOM) |
                       (is_whole && stage->machines[to].free_slots < 1 ? OBSTACLE_SLOT : 0);
    return (move->obstacles & ~stage->waived) == 0;
}

uint32_t stage_find_worker(const Stage *stage, uint32_t topology, uint32_t machine)
{
    const StageWorker *workers = stage->topologies[topology].workers;
    uint32_t best = SCENE_NONE;
    for (uint32_t i = 0; i < stage->scene->topologies[topology].n_workers; i++) {
        if (workers[i].machine == machine && !has_moved_whole(stage, topology, i) &&
            (best == SCENE_NONE || workers[i].mobility > workers[best].mobility))
            best = i;
    }
    return best;
}

/* ---- Moves ---- */

static void bear(Stage *stage, const Move *move, uint32_t machine, int times)
{
    StageMachine *bearer = &stage->machines[machine];
    bearer->load += times * move->load;
    add_scaled(bearer->loads, stage_loads_of(stage, move), stage->scene->n_secs, times);
    add_scaled(bearer->room, reserves_of(stage, move), stage->scene->n_resources, -times);
}

/* A slot that is left is not free until its worker has gone, so it counts for nothing in this round. */
static void carry(Stage *stage, const Move *move, int way)
{
    bear(stage, move, move->from, -way);
    bear(stage, move, move->to, way);
    StageTopology *staged = &stage->topologies[move->topology];
    StageWorker *worker = &staged->workers[move->worker];
    if (move->executor == SCENE_NONE) {
        worker->machine = way > 0 ? move->to : move->from;
        stage->machines[move->to].free_slots -= way;
        return;
    }
    StageWorker *receiver = &staged->workers[move->to_worker];
    staged->executors[move->executor].worker = way > 0 ? move->to_worker : move->worker;
    worker->n_executors -= (uint32_t)way;
    receiver->n_executors += (uint32_t)way;
    worker->n_exchanges += (uint32_t)way;
    receiver->n_exchanges += (uint32_t)way;
}

void stage_make(Stage *stage, const Move *move)
{
    carry(stage, move, 1);
    g_array_append_vals(stage->moves, move, 1);
}

void stage_take_back(Stage *stage, unsigned n_kept)
{
    for (unsigned i = stage->moves->len; i-- > n_kept;)
        carry(stage, &g_array_index(stage->moves, Move, i), -1);
    g_array_set_size(stage->moves, n_kept);
}

void stage_settle(Stage *stage, unsigned n_kept)
{
    for (unsigned i = n_kept; i < stage->moves->len; i++) {
        const Move *move = &g_array_index(stage->moves, Move, i);
        stage->machines[move->from].is_taken = stage->machines[move->to].is_taken = true;
        stage->topologies[move->topology].has_moves = true;
    }
}
