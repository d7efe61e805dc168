#include "policy/shed_graph.h"

#include <math.h>

/* What rounding may leave of an excess. */
#define SLIGHT 1e-9

ShedGraph *shed_graph_new(void)
{
    ShedGraph *graph = g_new(ShedGraph, 1);
    *graph =
        (ShedGraph){g_array_new(false, false, sizeof(ShedPoint)), g_array_new(false, false, sizeof(ShedLink)),
                    g_array_new(false, false, sizeof(double))};
    return graph;
}

void shed_graph_free(ShedGraph *graph)
{
    g_array_unref(graph->points);
    g_array_unref(graph->links);
    g_array_unref(graph->capacities);
    g_free(graph);
}

uint32_t shed_graph_add_point(ShedGraph *graph, ShedPoint point)
{
    g_array_append_val(graph->points, point);
    return graph->points->len - 1;
}

void shed_graph_add_link(ShedGraph *graph, uint32_t from, double ratio)
{
    g_assert(from + 1 < graph->points->len);
    g_array_append_vals(graph->links, &(ShedLink){from, graph->points->len - 1, ratio}, 1);
}

double *shed_graph_keep_all(const ShedGraph *graph)
{
    double *keeps = g_new(double, graph->points->len + 1);
    for (uint32_t i = 0; i < graph->points->len; i++)
        keeps[i] = 1;
    return keeps;
}

/* ---- Following the tuples ---- */

/* Call it for each point in turn, with *link at 0 at first. `rates` are those kept by the points before it.
 */
static double find_arrivals(const ShedGraph *graph, uint32_t point, uint32_t *link, const double *rates)
{
    double arrivals = shed_graph_point(graph, point)->inflow;
    for (; *link < graph->links->len && shed_graph_link(graph, *link)->to == point; ++*link)
        arrivals += shed_graph_link(graph, *link)->ratio * rates[shed_graph_link(graph, *link)->from];
    return arrivals;
}

static void find_rates(const ShedGraph *graph, const double *keeps, double *rates)
{
    for (uint32_t i = 0, link = 0; i < graph->points->len; i++)
        rates[i] = keeps[i] * find_arrivals(graph, i, &link, rates);
}

/* Limits are numbered: each machine's, and then each point's ceiling. A load is a part of its limit. */
static uint32_t count_limits(const ShedGraph *graph)
{
    return graph->capacities->len + graph->points->len;
}

static double load_on_machine(const ShedGraph *graph, const ShedPoint *point)
{
    return point->cost / fmax(g_array_index(graph->capacities, double, point->machine), SLIGHT);
}

static double load_on_ceiling(const ShedPoint *point)
{
    return 1 / fmax(point->ceiling, SLIGHT);
}

static void find_loads(const ShedGraph *graph, const double *rates, double *loads)
{
    for (uint32_t machine = 0; machine < graph->capacities->len; machine++)
        loads[machine] = 0;
    for (uint32_t i = 0; i < graph->points->len; i++) {
        const ShedPoint *point = shed_graph_point(graph, i);
        loads[point->machine] += load_on_machine(graph, point) * rates[i];
        loads[graph->capacities->len + i] = load_on_ceiling(point) * rates[i];
    }
}

double shed_graph_output(const ShedGraph *graph, const double *keeps)
{
    g_autofree double *rates = g_new0(double, graph->points->len + 1);
    find_rates(graph, keeps, rates);
    double output = 0;
    for (uint32_t i = 0; i < graph->points->len; i++)
        output += shed_graph_point(graph, i)->worth * rates[i];
    return output;
}

/* ---- Fitting ---- */

typedef struct {
    const ShedGraph *graph;
    double *keeps;
    double *rates; /* these three by point */
    double *worths;
    double *costs;
    double *loads; /* these two by limit */
    double *trial_loads;
} Fitting;

/* Has each point keep its `rates`, as far as its floor and its arrivals allow. */
static void keep_at_most(const Fitting *fitting)
{
    const ShedGraph *graph = fitting->graph;
    for (uint32_t i = 0, link = 0; i < graph->points->len; i++) {
        double arrivals = find_arrivals(graph, i, &link, fitting->rates);
        double keep = arrivals > 0 ? fitting->rates[i] / arrivals : 1;
        fitting->keeps[i] = keep > 1 - SLIGHT ? 1 : fmax(keep, shed_graph_point(graph, i)->floor);
        fitting->rates[i] = fitting->keeps[i] * arrivals;
    }
}

static void obey_ceilings(const Fitting *fitting)
{
    const ShedGraph *graph = fitting->graph;
    find_rates(graph, fitting->keeps, fitting->rates);
    for (uint32_t i = 0; i < graph->points->len; i++)
        fitting->rates[i] = fmin(fitting->rates[i], shed_graph_point(graph, i)->ceiling);
    keep_at_most(fitting);
}

/* A point that is no output need keep only the largest share that any of its consumers goes on to use. */
static void push_upstream(const Fitting *fitting)
{
    const ShedGraph *graph = fitting->graph;
    g_autofree double *used = g_new(double, graph->points->len + 1);
    for (uint32_t i = 0; i < graph->points->len; i++)
        used[i] = shed_graph_point(graph, i)->worth > 0 ? 1 : NAN;
    for (uint32_t i = graph->links->len; i-- > 0;) {
        const ShedLink *link = shed_graph_link(graph, i);
        used[link->from] = fmax(used[link->from], fitting->keeps[link->to] * fmin(used[link->to], 1));
    }
    find_rates(graph, fitting->keeps, fitting->rates);
    for (uint32_t i = 0; i < graph->points->len; i++)
        fitting->rates[i] *= fmin(used[i], 1);
    keep_at_most(fitting);
}

static double excess_of(const Fitting *fitting, uint32_t limit)
{
    return fitting->loads[limit] > 1 + SLIGHT ? fitting->loads[limit] - 1 : 0;
}

/* What each kept tuple is worth from there on, and its load on the limits that are exceeded. */
static void appraise(const Fitting *fitting)
{
    const ShedGraph *graph = fitting->graph;
    for (uint32_t i = 0; i < graph->points->len; i++) {
        const ShedPoint *point = shed_graph_point(graph, i);
        fitting->worths[i] = point->worth;
        fitting->costs[i] = (excess_of(fitting, point->machine) > 0 ? load_on_machine(graph, point) : 0) +
                            (excess_of(fitting, graph->capacities->len + i) > 0 ? load_on_ceiling(point) : 0);
    }
    for (uint32_t i = graph->links->len; i-- > 0;) {
        const ShedLink *link = shed_graph_link(graph, i);
        double passed = link->ratio * fitting->keeps[link->to];
        fitting->worths[link->from] += passed * fitting->worths[link->to];
        fitting->costs[link->from] += passed * fitting->costs[link->to];
    }
}

static bool find_cheapest_loss(const Fitting *fitting, uint32_t *chosen)
{
    double least = INFINITY;
    for (uint32_t i = 0; i < fitting->graph->points->len; i++) {
        bool frees_some = fitting->keeps[i] > shed_graph_point(fitting->graph, i)->floor &&
                          fitting->rates[i] > 0 && fitting->costs[i] > 0;
        if (frees_some && fitting->worths[i] / fitting->costs[i] < least) {
            least = fitting->worths[i] / fitting->costs[i];
            *chosen = i;
        }
    }
    return least < INFINITY;
}

/* Down to its floor, or until one more limit is met. Loads are linear in its share. */
static void lower(const Fitting *fitting, uint32_t point)
{
    const ShedGraph *graph = fitting->graph;
    double before = fitting->keeps[point];
    double floor = fitting->keeps[point] = shed_graph_point(graph, point)->floor;
    find_rates(graph, fitting->keeps, fitting->rates);
    find_loads(graph, fitting->rates, fitting->trial_loads);
    double step = 1;
    for (uint32_t limit = 0; limit < count_limits(graph); limit++) {
        double freed = fitting->loads[limit] - fitting->trial_loads[limit];
        if (excess_of(fitting, limit) > 0 && freed > 0)
            step = fmin(step, excess_of(fitting, limit) / freed);
    }
    fitting->keeps[point] = step < 1 ? before - step * (before - floor) : floor;
}

/* Each step takes a point to its floor or meets a limit, and undoes no earlier one. */
static void meet_limits(const Fitting *fitting)
{
    const ShedGraph *graph = fitting->graph;
    for (uint32_t n_steps = graph->points->len + count_limits(graph), point = 0; n_steps > 0; n_steps--) {
        find_rates(graph, fitting->keeps, fitting->rates);
        find_loads(graph, fitting->rates, fitting->loads);
        appraise(fitting);
        if (!find_cheapest_loss(fitting, &point))
            return;
        lower(fitting, point);
    }
}

void shed_graph_fit(const ShedGraph *graph, double *keeps)
{
    size_t n_points = graph->points->len;
    size_t n_limits = count_limits(graph);
    g_autofree double *scratch = g_new0(double, 3 * n_points + 2 * n_limits + 1);
    double *by_limit = scratch + 3 * n_points;
    const Fitting fitting = {
        graph, keeps, scratch, scratch + n_points, scratch + 2 * n_points, by_limit, by_limit + n_limits};
    for (uint32_t i = 0; i < n_points; i++)
        keeps[i] = fmax(fmin(keeps[i], 1), shed_graph_point(graph, i)->floor);
    obey_ceilings(&fitting);
    push_upstream(&fitting);
    meet_limits(&fitting);
    push_upstream(&fitting);
}
