/* Resilient Operator Distribution: places a topology's executors so that as many combinations of its sources'
 * rates as can be overload no machine. That is so when each machine has its share of every source's load.
 *
 * The heaviest executor goes first. Of the machines that it leaves within their shares, it takes the one that
 * keeps the most traffic close. If there is none, it takes the one that stays furthest from overload, seen
 * from the usual rates. Where those leave most cores idle, a small source among many may exceed its share, so
 * as to stay in one rack. The time taken is about executors times machines. */
#pragma once

#include "policy/costs.h"

typedef struct {
    double cores;       /* to spare; above 0 */
    unsigned rack;      /* under the problem's n_machines */
    unsigned n_slots;   /* that the topology may have there */
    unsigned n_kept;    /* workers that must stay there */
    bool is_home;       /* the topology runs there, which breaks ties */
    const double *room; /* for reservations: an amount of each resource */
} RodMachine;

typedef struct {
    const Costs *costs;
    const RodMachine *machines;
    unsigned n_machines;
    unsigned n_workers; /* from 1 to the number of slots, or of executors; and no fewer than are kept */
    bool has_standbys;  /* so its workers go to as many machines as they can */
    unsigned n_resources;
    const double *const *needs; /* for each part: what one executor reserves. NULL with no resources */
} RodProblem;

/* Executors are numbered as in the costs. No worker is empty. */
typedef struct {
    unsigned *machine_of;
    unsigned *worker_of;
    unsigned n_workers;
} RodPlan;

/* Its arrays are zeroed. */
RodPlan *rod_plan_new(const Costs *costs, unsigned n_workers);
void rod_plan_free(RodPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RodPlan, rod_plan_free)

/* NULL if it finds no room for what the executors reserve. */
RodPlan *rod_place(const RodProblem *problem);
