#include "estate.h"

#include <math.h>

static void read_layout(const Tenancy *topology, const Layout *layout, unsigned first_worker,
                        Seating *seating)
{
    for (unsigned i = 0; i < layout->sites->len; i++) {
        const Site *site = layout->sites->pdata[i];
        seating->machine_of[first_worker + i] = (unsigned)g_ascii_strtoull(site->node, NULL, 10);
        for (unsigned n = 0; n < site->executors->len; n++)
            seating->worker_of[topology->first_executor + g_array_index(site->executors, TaskRange, n).first -
                               1] = first_worker + i;
    }
}

void seating_by_master(const Estate *estate, bool uses_costs, Seating *seating)
{
    unsigned n_jobs = estate->terrain.n_topologies;
    g_autoptr(Layout) nowhere = layout_new();
    g_autofree Job *jobs = g_new(Job, n_jobs);
    for (unsigned i = 0; i < n_jobs; i++) {
        const Shape *shape = estate->topologies[i].shape;
        jobs[i] = (Job){.shape = shape,
                        .n_workers = (int)estate->terrain.n_workers,
                        .layout = nowhere,
                        .costs = uses_costs ? costs_new(shape, NULL) : NULL,
                        .is_placed_by_costs = uses_costs};
    }
    placement_decide(estate->machines, ESTATE_MACHINES, jobs, n_jobs);
    seating->first_worker[0] = 0;
    for (unsigned i = 0; i < n_jobs; i++) {
        g_assert(jobs[i].placed != NULL && jobs[i].placed->sites->len == estate->terrain.n_workers);
        g_assert(!uses_costs || g_str_has_prefix(jobs[i].reasons, "placed by"));
        read_layout(&estate->topologies[i], jobs[i].placed, seating->first_worker[i], seating);
        seating->first_worker[i + 1] = seating->first_worker[i] + jobs[i].placed->sites->len;
        layout_free(jobs[i].placed);
        g_free(jobs[i].shortfall);
        g_free(jobs[i].reasons);
        if (uses_costs)
            costs_free((Costs *)jobs[i].costs);
    }
}

/* ---- Largest load first ---- */

typedef struct {
    const Operator *component;
    double cores; /* of each executor, as declared */
} Load;

static int largest_first(const void *one, const void *other)
{
    double a = ((const Load *)one)->cores;
    double b = ((const Load *)other)->cores;
    return (a < b) - (a > b);
}

static GArray *list_loads(const Estate *estate)
{
    GArray *loads = g_array_new(false, false, sizeof(Load));
    for (const Tenancy *topology = estate->topologies;
         topology < estate->topologies + estate->terrain.n_topologies; topology++) {
        g_autoptr(Costs) costs = costs_new(topology->shape, NULL);
        for (unsigned i = 0; i < topology->n_components; i++)
            g_array_append_vals(
                loads, &(Load){&estate->components[topology->first_component + i], costs->parts[i].cores}, 1);
    }
    g_array_sort(loads, largest_first);
    return loads;
}

/* Each goes to the machine that it leaves the least busy, and there to the worker with the fewest. */
void seating_by_largest_load(const Estate *estate, Seating *seating)
{
    g_autoptr(GArray) loads = list_loads(estate);
    double busy[ESTATE_MACHINES] = {0};
    unsigned counts[ESTATE_MOST_WORKERS] = {0};
    for (unsigned i = 0; i < loads->len; i++) {
        Load load = g_array_index(loads, Load, i);
        const unsigned *workers = &seating->first_worker[load.component->topology];
        for (unsigned n = 0; n < load.component->count; n++) {
            unsigned best = workers[0];
            double least = INFINITY;
            for (unsigned w = workers[0]; w < workers[1]; w++) {
                unsigned m = seating->machine_of[w];
                double use = (busy[m] + load.cores) / estate->machines[m].cores;
                if (use < least || (use == least && counts[w] < counts[best])) {
                    least = use;
                    best = w;
                }
            }
            seating->worker_of[load.component->first + n] = best;
            busy[seating->machine_of[best]] += load.cores;
            counts[best]++;
        }
    }
}
