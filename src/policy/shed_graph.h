/* A topology as load shedding sees it: points through which tuples flow, and the machines that they load. A
 * plan gives each point the share of its arrivals that it keeps. Rates are in tuples a second. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double inflow;  /* from spouts */
    double worth;   /* of each tuple that it keeps */
    double cost;    /* the same, in seconds of its machine's CPU */
    double floor;   /* the least share that it may keep: 1 where nothing is dropped */
    double ceiling; /* the most that it can keep, however idle its machine; may be INFINITY */
    uint32_t machine;
} ShedPoint;

/* Each tuple that one point keeps brings `ratio` to a later one. */
typedef struct {
    uint32_t from;
    uint32_t to;
    double ratio;
} ShedLink;

typedef struct {
    GArray *points;
    GArray *links;      /* in the order of their `to` */
    GArray *capacities; /* double, by machine: in cores; may be INFINITY */
} ShedGraph;

ShedGraph *shed_graph_new(void);
void shed_graph_free(ShedGraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ShedGraph, shed_graph_free)

/* Returns the point's number. A link leads to the latest point. */
uint32_t shed_graph_add_point(ShedGraph *graph, ShedPoint point);
void shed_graph_add_link(ShedGraph *graph, uint32_t from, double ratio);

static inline const ShedPoint *shed_graph_point(const ShedGraph *graph, uint32_t number)
{
    return &g_array_index(graph->points, ShedPoint, number);
}

static inline const ShedLink *shed_graph_link(const ShedGraph *graph, uint32_t number)
{
    return &g_array_index(graph->links, ShedLink, number);
}

/* The weighted output of a plan. */
double shed_graph_output(const ShedGraph *graph, const double *keeps);

/* A plan that keeps everything, for the caller to free. */
double *shed_graph_keep_all(const ShedGraph *graph);

/* Lowers the plan until no ceiling or machine is exceeded, or only floors are left. It gives up first what is
 * worth least for the CPU that it frees, and drops each tuple as far upstream as no other output misses it.
 * From a plan that keeps everything, with one machine short and no ceiling reached, no plan has more output.
 */
void shed_graph_fit(const ShedGraph *graph, double *keeps);
