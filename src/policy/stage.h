/* A scene as the moves of one round leave it, and the rules that every move must keep. Private to the arbiter
 * and its policies. */
#pragma once

#include "policy/scene.h"

typedef struct {
    double load_before;
    double load;
    double *loads;
    double *room;
    int free_slots;
    bool is_taken; /* by moves that are settled, so no others may come or go */
} StageMachine;

typedef struct {
    uint32_t machine;
    double load;
    double *reserves;
    uint32_t n_executors;
    uint32_t n_exchanges; /* executors that have come or gone */
    Mobility mobility;    /* the least of its executors' */
    bool has_shunners;
} StageWorker;

typedef struct {
    uint32_t worker;
    double load;
} StageExecutor;

typedef struct {
    StageWorker *workers;
    StageExecutor *executors;
    bool has_moves; /* that are settled */
} StageTopology;

typedef struct {
    const Scene *scene;
    Obstacles waived;
    StageMachine *machines;
    StageTopology *topologies;
    GArray *moves; /* in the order in which they were made */
} Stage;

void stage_init(Stage *stage, const Scene *scene, Obstacles waived);
void stage_clear(Stage *stage);

/* The part of its cores that is busy. */
static inline double stage_use(const Stage *stage, uint32_t machine)
{
    return stage->machines[machine].load / stage->scene->machines[machine].cores;
}

static inline uint32_t stage_machine_of(const StageTopology *topology, uint32_t executor)
{
    return topology->workers[topology->executors[executor].worker].machine;
}

/* Whether anything may come or go. */
bool stage_is_free(const Stage *stage, uint32_t machine);

/* The series of what would move. */
const double *stage_loads_of(const Stage *stage, const Move *move);

/* These two complete a move that has its cause, topology, executor and worker. They return false if it cannot
 * be, or has an obstacle that is not waived. The first goes by what holds for any destination. */
bool stage_lift(const Stage *stage, Move *move);
/* `to_worker` is as stage_find_worker gives it. */
bool stage_aim(const Stage *stage, Move *move, uint32_t to, uint32_t to_worker);

/* The topology's worker on that machine that can best take an executor, or SCENE_NONE. */
uint32_t stage_find_worker(const Stage *stage, uint32_t topology, uint32_t machine);

void stage_make(Stage *stage, const Move *move);

/* These two are for all but the first `n_kept` moves. */
void stage_take_back(Stage *stage, unsigned n_kept);
void stage_settle(Stage *stage, unsigned n_kept);
