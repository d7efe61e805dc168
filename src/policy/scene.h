/* A running cluster, as the policies that move executors see it: policy/arbiter.h. All is borrowed.
 *
 * Units are as in policy/picture.h. Every series has the scene's `n_secs` values, of the same seconds.
 * Members that are marked as remembered start at 0, and are arbiter_remember's to change. */
#pragma once

#include "base/clock.h"
#include "topology/mobility.h"

#define SCENE_NONE UINT32_MAX

/* The part of its cores above which a machine gives load away, and that to which a move may fill one for any
 * other reason. What lies between keeps the policies from undoing each other's work. */
#define SCENE_CROWDED 0.7
#define SCENE_ROOMY 0.65
/* From this part on, no rest keeps a machine from giving load away live. */
#define SCENE_SWAMPED 0.9

typedef struct {
    double cores;
    bool is_open;        /* all that runs on it is measured, and it is not being drained */
    const double *loads; /* of all its workers */
    double access_secs;  /* a tuple that crosses between two machines takes the sum of theirs */
    uint32_t free_slots;
    const double *room; /* what is left unreserved of each of the scene's resources */
    Nanos rests_until;  /* remembered */
} SceneMachine;

typedef struct {
    uint32_t machine;
    const double *loads; /* its executors' included */
    double restart_secs;
} SceneWorker;

typedef struct {
    uint32_t cycle; /* as in topology.h */
    Mobility mobility;
    const double *reserves; /* by each of its executors; NULL for nothing */
} SceneComponent;

typedef struct {
    uint32_t source; /* these two are components */
    uint32_t target;
    bool is_local; /* its tuples stay in their worker */
} SceneEdge;

typedef struct {
    uint32_t component;
    uint32_t worker;
    const double *loads;
    double rate; /* one with none is on no path */
    double delay;
    double service_secs;
    double queue_secs;
    uint32_t lanes;
    uint32_t most_lanes;
    double halt_secs;  /* that a live move would take */
    uint32_t shuns;    /* remembered: the machine that it last left, */
    Nanos shuns_until; /* and for how long it keeps away from that */
} SceneExecutor;

typedef struct {
    SceneComponent *components;
    uint32_t n_components;
    SceneEdge *edges; /* those that carry tuples */
    uint32_t n_edges;
    SceneExecutor *executors; /* in the order of their components */
    uint32_t n_executors;
    SceneWorker *workers;
    uint32_t n_workers;

    /* An executor moves alone, between workers that go on running. Otherwise both workers restart, and a
     * whole worker can move to a free slot. */
    bool is_live;
    bool is_held;         /* nothing of it may move: it is being drained, or is recovering */
    bool is_switched_off; /* the same, by a setting */

    /* Remembered. */
    Nanos rests_until;
    uint32_t wish;    /* the executor whose move would have shortened its path, in each round */
    Nanos wish_since; /* since this; 0 for none */
} SceneTopology;

typedef struct {
    Nanos now; /* above 0 */
    Nanos cooldown;
    uint32_t n_secs;
    uint32_t n_resources;
    SceneMachine *machines;
    uint32_t n_machines;
    SceneTopology *topologies;
    uint32_t n_topologies;
} Scene;

/* What can stand in the way of a move that would help. */
enum {
    OBSTACLE_UNPROVEN = 1 << 0, /* its gain has yet to show in two windows that do not overlap */
    OBSTACLE_COOLING = 1 << 1,  /* its topology, or one of its machines, has just had a move */
    OBSTACLE_UNDOING = 1 << 2,  /* it would take back a recent one */
    OBSTACLE_SWITCH = 1 << 3,
    OBSTACLE_CONSENT = 1 << 4, /* a component would lose state */
    OBSTACLE_PAUSE = 1 << 5,   /* it would not repay that */
    OBSTACLE_ROOM = 1 << 6,    /* for what it reserves */
    OBSTACLE_SLOT = 1 << 7,
};
typedef unsigned Obstacles;

typedef struct {
    enum {
        CAUSE_SHIFT,
        CAUSE_PATH,
    } cause;
    uint32_t topology;
    uint32_t executor;  /* SCENE_NONE if the whole worker moves */
    uint32_t worker;    /* that it leaves, or that moves */
    uint32_t to_worker; /* SCENE_NONE for a whole worker */
    uint32_t from;      /* these two are machines */
    uint32_t to;
    double load;
    double pause_secs;
    Obstacles obstacles; /* none, unless they were waived */
} Move;
