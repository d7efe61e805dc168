#include "estate.h"

#include "policy/queueing.h"
#include "sim/halton.h"

#define FULLEST 0.95 /* a queue's formula stops here, and what cannot be served at all becomes a backlog */

/* ---- Which rates can be sustained ---- */

void seating_find_limits(const Estate *estate, const Seating *seating, unsigned n_points, double *limits)
{
    double loads[ESTATE_MACHINES][ESTATE_SOURCES] = {0};
    double totals[ESTATE_SOURCES] = {0};
    for (const Operator *component = estate->components;
         component < estate->components + estate->n_components; component++) {
        for (unsigned i = component->first; i < component->first + component->count; i++) {
            for (unsigned k = 0; k < ESTATE_SOURCES; k++) {
                double load = component->usual[k] * estate->shares[i] * component->cpu;
                loads[seating->machine_of[seating->worker_of[i]]][k] += load;
                totals[k] += load;
            }
        }
    }
    for (unsigned point = 0; point < n_points; point++) {
        double mix[ESTATE_SOURCES];
        halton_in_simplex(point + 1, ESTATE_SOURCES, mix);
        double sum = 0;
        for (unsigned k = 0; k < ESTATE_SOURCES; k++)
            sum += mix[k];
        limits[point] = 1;
        for (unsigned m = 0; m < ESTATE_MACHINES; m++) {
            double part = 0;
            for (unsigned k = 0; k < ESTATE_SOURCES; k++)
                part += mix[k] / sum * loads[m][k] / totals[k];
            limits[point] = fmin(limits[point], estate->machines[m].cores / estate->cores / part);
        }
    }
}

/* ---- The way between executors ---- */

/* How one end of a feed is spread. */
typedef struct {
    double workers[ESTATE_MOST_WORKERS];
    double machines[ESTATE_MACHINES];
    double racks[ESTATE_RACKS];
} Spread;

static double overlap(const double *one, const double *other, unsigned count)
{
    double sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum += one[i] * other[i];
    return sum;
}

/* A shuffle keeps in each worker what it can without loading its targets unevenly. The rest, and all that is
 * keyed, goes to any target regardless of place. */
static double find_hop(const Queues *queues, const Operator *target, const Feed *feed)
{
    const Operator *ends[] = {&queues->estate->components[feed->source], target};
    Spread spreads[2] = {0};
    for (unsigned end = 0; end < 2; end++)
        for (unsigned i = ends[end]->first; i < ends[end]->first + ends[end]->count; i++)
            spreads[end].workers[queues->seating.worker_of[i]] += queues->estate->shares[i];
    unsigned n_workers = queues->seating.first_worker[queues->estate->terrain.n_topologies];
    double rest = 1;
    for (unsigned w = 0; w < n_workers; w++) {
        double kept = feed->shuffles ? fmin(spreads[0].workers[w], spreads[1].workers[w]) : 0;
        rest -= kept;
        for (Spread *spread = spreads; spread < spreads + 2; spread++) {
            spread->workers[w] -= kept;
            spread->machines[queues->seating.machine_of[w]] += spread->workers[w];
            spread->racks[queues->estate->rack_of[queues->seating.machine_of[w]]] += spread->workers[w];
        }
    }
    if (rest < 1e-9)
        return 0;
    double in_worker = overlap(spreads[0].workers, spreads[1].workers, n_workers) / rest;
    double in_machine = overlap(spreads[0].machines, spreads[1].machines, ESTATE_MACHINES) / rest;
    double in_rack = overlap(spreads[0].racks, spreads[1].racks, ESTATE_RACKS) / rest;
    return (in_machine - in_worker) * ESTATE_MACHINE_HOP + (in_rack - in_machine) * ESTATE_RACK_HOP +
           (rest - in_rack) * ESTATE_FAR_HOP;
}

void queues_find_hops(Queues *queues)
{
    for (size_t i = 0; i < queues->estate->n_components; i++) {
        const Operator *component = &queues->estate->components[i];
        for (unsigned n = 0; n < component->n_feeds; n++)
            queues->hops[i * ESTATE_MOST_INPUTS + n] = find_hop(queues, component, &component->feeds[n]);
    }
}

Queues *queues_new(const Estate *estate, const Seating *seating)
{
    Queues *queues = g_new0(Queues, 1);
    queues->estate = estate;
    queues->seating = *seating;
    queues->hops = g_new0(double, (size_t)estate->n_components *ESTATE_MOST_INPUTS);
    queues_find_hops(queues);
    return queues;
}

void queues_free(Queues *queues)
{
    g_free(queues->hops);
    g_free(queues);
}

/* ---- One second ---- */

/* For each machine, the wait for a core in service times, by M/M/k. */
static void load_machines(Queues *queues, unsigned sec, double *waits)
{
    const Estate *estate = queues->estate;
    double loads[ESTATE_MACHINES] = {0};
    for (const Operator *component = estate->components;
         component < estate->components + estate->n_components; component++)
        for (unsigned i = component->first; i < component->first + component->count; i++)
            loads[queues->seating.machine_of[queues->seating.worker_of[i]]] +=
                component->tuples[sec] * estate->shares[i] * component->cpu;
    for (unsigned m = 0; m < ESTATE_MACHINES; m++) {
        double cores = estate->machines[m].cores;
        queues->backlogs[m] = fmax(queues->backlogs[m] + loads[m] - cores, 0);
        Queue queue = queue_of(fmin(loads[m], FULLEST * cores));
        while (queue.servers < cores)
            queue = queue_grown(queue);
        waits[m] = loads[m] > 0 ? queue_occupancy(queue) / queue.load - 1 : 0;
    }
}

/* A tuple's mean time in the component. Each executor is an M/M/1 queue. */
static double serve(Queues *queues, const Operator *component, unsigned sec, const double *waits)
{
    const Estate *estate = queues->estate;
    double mean = 0;
    for (unsigned i = component->first; i < component->first + component->count; i++) {
        unsigned m = queues->seating.machine_of[queues->seating.worker_of[i]];
        double load = component->tuples[sec] * estate->shares[i] * component->cpu;
        double use = MIN(load, FULLEST);
        Experience *experience = &queues->experiences[i];
        experience->backlog = MAX(experience->backlog + load - 1, 0);
        experience->core_wait = component->cpu * waits[m];
        experience->queue_wait = component->cpu * use / (1 - use) + experience->backlog +
                                 queues->backlogs[m] / estate->machines[m].cores;
        /* What comes in a pause, and while that is worked off, waits half of it on average. */
        double paused = experience->has_moved ? ESTATE_PAUSE * ESTATE_PAUSE / 2 / (1 - use) : 0;
        experience->has_moved = false;
        mean +=
            estate->shares[i] * (component->cpu + experience->core_wait + experience->queue_wait + paused);
    }
    return mean;
}

double queues_step(Queues *queues, unsigned sec, double *n_tuples)
{
    const Estate *estate = queues->estate;
    double waits[ESTATE_MACHINES] = {0};
    if (!queues->is_ideal)
        load_machines(queues, sec, waits);
    g_autofree double *latencies = g_new0(double, estate->n_components);
    double sum = 0;
    for (size_t i = 0; i < estate->n_components; i++) {
        const Operator *component = &estate->components[i];
        latencies[i] = serve(queues, component, sec, waits);
        for (unsigned n = 0; n < component->n_feeds; n++) {
            const Feed *feed = &component->feeds[n];
            double part =
                feed->selectivity * estate->components[feed->source].tuples[sec] / component->tuples[sec];
            double hop = queues->is_ideal ? 0 : queues->hops[i * ESTATE_MOST_INPUTS + n];
            latencies[i] += part * (latencies[feed->source] + hop);
        }
        if (component->is_sink) {
            sum += component->tuples[sec] * latencies[i];
            *n_tuples += component->tuples[sec];
        }
    }
    return sum;
}
