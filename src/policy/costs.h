/* A topology's load as a linear function of its sources' rates, from what was declared and what was measured.
 *
 * Both come as a Shape's `graph` does. A declared figure wins over a measured one. */
#pragma once

#include "policy/shape.h"

#define COSTS_CPU "cpu.micros"
#define COSTS_RATE "rate"
#define COSTS_SELECTIVITY "selectivity"
#define COSTS_MOST 1e12 /* of any of the three */

/* The tuples between a part and one neighbour, in either direction. */
typedef struct {
    unsigned neighbour; /* its index */
    double share;       /* of all the topology's traffic */
    bool shuffles;      /* so a sender prefers its own worker */
} Conduit;

typedef struct {
    unsigned first; /* the user's executors are numbered from 0, in task order */
    unsigned count; /* 0 for a system component */
    double *loads;  /* of one executor, on each axis, as a share of the whole topology's typical load */
    double cores;   /* that one executor is known to need, at the rates that are known */
    unsigned depth; /* above that of each part that feeds it, but for cycles */
    bool is_cpu_declared;
    bool has_one_lane;
    GArray *conduits;
} PartCosts;

/* One source, or several if there are very many. */
typedef struct {
    double weight; /* its share of the typical load: the sum of all executors' loads on it */
    double cores;  /* that it causes at its usual rate; 0 if that is not known */
} Axis;

typedef struct {
    PartCosts *parts; /* as in the shape */
    unsigned n_parts;
    unsigned n_executors;
    Axis *axes;
    unsigned n_axes;
    double cores; /* the sum of the executors' */

    unsigned n_declared; /* components with a figure of that kind */
    unsigned n_measured;
    bool has_declared_rate;
} Costs;

/* Whether what was measured, which may be NULL, knows at least half of the components. */
bool costs_can_use(const Shape *shape, json_object *measured);

/* Returns NULL if there is no figure to use. The result borrows nothing. */
Costs *costs_new(const Shape *shape, json_object *measured);
void costs_free(Costs *costs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Costs, costs_free)

/* The fraction of a conduit's tuples that stays in a place which has these fractions of its two ends. */
static inline double conduit_kept(bool shuffles, double one, double other)
{
    return shuffles ? MIN(one, other) : one * other;
}
