/* A simulated cluster and its topologies. docs/benchmarks.md describes the model. Times are in seconds, and
 * loads in cores. Machines, components, executors and workers are numbered across all topologies. */
#pragma once

#include "policy/placement.h"

#define ESTATE_MACHINES 100
#define ESTATE_RACKS 10
#define ESTATE_SOURCES 40
#define ESTATE_EXECUTORS 10000
#define ESTATE_SECS 600
#define ESTATE_MOST_INPUTS 2

/* What a tuple takes to reach another worker of its machine, of its rack, or of another rack. */
#define ESTATE_MACHINE_HOP 50e-6
#define ESTATE_RACK_HOP 150e-6
#define ESTATE_FAR_HOP 300e-6
#define ESTATE_PAUSE 0.05 /* of an executor that moves */

typedef struct {
    unsigned n_topologies;   /* divides half of the sources */
    unsigned n_workers;      /* of each */
    bool has_slots_by_cores; /* one for every four; or else each machine has four */
    double level;            /* the part of all cores that the usual rates take */
    uint32_t seed;
} Terrain;

typedef struct {
    unsigned source;
    double selectivity;
    bool shuffles;
} Feed;

typedef struct {
    unsigned topology;
    unsigned first; /* executor */
    unsigned count;
    Feed feeds[ESTATE_MOST_INPUTS]; /* from earlier components; a spout has none */
    unsigned n_feeds;
    bool is_sink;
    double cpu;                   /* for a tuple */
    double usual[ESTATE_SOURCES]; /* its tuples a second from each source, at that one's usual rate */
    double tuples[ESTATE_SECS];
} Operator;

typedef struct {
    unsigned first_component;
    unsigned n_components;
    unsigned first_executor;
    unsigned n_executors;
    Shape *shape; /* with costs that are declared a little wrong */
} Tenancy;

typedef struct {
    Terrain terrain;
    Machine machines[ESTATE_MACHINES];
    unsigned rack_of[ESTATE_MACHINES];
    double cores;
    Tenancy topologies[ESTATE_SOURCES];
    Operator *components;
    unsigned n_components;
    double shares[ESTATE_EXECUTORS]; /* of its component's tuples */
} Estate;

Estate *estate_new(Terrain terrain);
void estate_free(Estate *estate);

/* ---- Placing: sides.c ---- */

#define ESTATE_MOST_WORKERS (8 * ESTATE_MACHINES)

typedef struct {
    unsigned worker_of[ESTATE_EXECUTORS];
    unsigned machine_of[ESTATE_MOST_WORKERS];
    unsigned first_worker[ESTATE_SOURCES + 1]; /* by topology, and then their number */
} Seating;

/* Both of these are the master's own placement. Without costs it is round robin. */
void seating_by_master(const Estate *estate, bool uses_costs, Seating *seating);
/* It deals the executors anew to the workers that the seating has. */
void seating_by_largest_load(const Estate *estate, Seating *seating);

/* ---- Judging: queues.c ---- */

/* For each of `n_points` mixes of the sources, the largest part of all cores that it may take. */
void seating_find_limits(const Estate *estate, const Seating *seating, unsigned n_points, double *limits);

/* What an executor has been through in the latest second. */
typedef struct {
    double core_wait; /* these two are for a tuple */
    double queue_wait;
    double backlog; /* of work that its one thread could not do */
    bool has_moved; /* set by whoever moves it */
} Experience;

typedef struct {
    const Estate *estate;
    Seating seating;
    Experience experiences[ESTATE_EXECUTORS];
    double backlogs[ESTATE_MACHINES];
    double *hops;  /* by component and feed: a tuple's mean time on the way */
    bool is_ideal; /* no hop takes time and no executor waits for a core, which no placement can beat */
} Queues;

Queues *queues_new(const Estate *estate, const Seating *seating);
void queues_free(Queues *queues);
/* After the seating has changed. */
void queues_find_hops(Queues *queues);
/* Lives through one second. Adds the tuples that end in it to *n_tuples, and returns the sum of their
 * latencies. */
double queues_step(Queues *queues, unsigned sec, double *n_tuples);

/* ---- Moving: mover.c ---- */

typedef struct Mover Mover;

typedef struct {
    unsigned n_moves; /* of executors */
    Nanos longest_round;
} MoverTotals;

/* Borrows `queues`, and changes its seating as policy/arbiter.h rules. */
Mover *mover_new(Queues *queues);
/* After each step. */
void mover_follow(Mover *mover, unsigned sec);
MoverTotals mover_free(Mover *mover);
