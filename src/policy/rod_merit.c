#include "policy/rod_merit.h"

#include <math.h>

#define LEAST_GAIN 0.1
#define EASY_PEAK 0.25 /* below it, more even loads gain nothing */

/* `can_shuffle` says whether a shuffle prefers such a place. */
static double find_kept(const Costs *costs, const unsigned *place_of, unsigned n_places, bool can_shuffle)
{
    g_autofree double *own = g_new0(double, n_places);
    g_autofree double *other = g_new0(double, n_places);
    double kept = 0;
    double all = 0;
    for (const PartCosts *part = costs->parts; part < costs->parts + costs->n_parts; part++) {
        for (unsigned n = 0; n < part->count; n++)
            own[place_of[part->first + n]] += 1.0 / part->count;
        for (unsigned i = 0; i < part->conduits->len; i++) {
            const Conduit *conduit = &g_array_index(part->conduits, Conduit, i);
            const PartCosts *neighbour = &costs->parts[conduit->neighbour];
            for (unsigned n = 0; n < neighbour->count; n++)
                other[place_of[neighbour->first + n]] += 1.0 / neighbour->count;
            for (unsigned n = 0; n < neighbour->count; n++) {
                unsigned place = place_of[neighbour->first + n];
                kept +=
                    conduit->share * conduit_kept(can_shuffle && conduit->shuffles, own[place], other[place]);
                other[place] = 0;
            }
            all += conduit->share;
        }
        for (unsigned n = 0; n < part->count; n++)
            own[place_of[part->first + n]] = 0;
    }
    return all > 0 ? kept / all : 1;
}

static void find_loads(const RodProblem *problem, const RodPlan *plan, Merit *merit)
{
    const Costs *costs = problem->costs;
    size_t n_axes = costs->n_axes;
    g_autofree double *loads = g_new0(double, problem->n_machines *n_axes);
    g_autofree double *cores = g_new0(double, problem->n_machines);
    for (const PartCosts *part = costs->parts; part < costs->parts + costs->n_parts; part++) {
        for (unsigned n = 0; n < part->count; n++) {
            unsigned m = plan->machine_of[part->first + n];
            cores[m] += part->cores;
            for (unsigned k = 0; k < n_axes; k++)
                loads[m * n_axes + k] += part->loads[k];
        }
    }
    for (unsigned m = 0; m < problem->n_machines; m++) {
        double total = 0;
        double squares = 0;
        for (const double *load = &loads[m * n_axes]; load < &loads[(m + 1) * n_axes]; load++) {
            total += *load;
            squares += *load * *load;
        }
        merit->peak = fmax(merit->peak, cores[m] / problem->machines[m].cores);
        merit->strain = fmax(merit->strain, (total + sqrt(squares)) / problem->machines[m].cores);
    }
}

Merit rod_merit(const RodProblem *problem, const RodPlan *plan)
{
    const Costs *costs = problem->costs;
    g_autofree unsigned *rack_of = g_new0(unsigned, costs->n_executors);
    for (unsigned i = 0; i < costs->n_executors; i++)
        rack_of[i] = problem->machines[plan->machine_of[i]].rack;
    Merit merit = {.in_worker = find_kept(costs, plan->worker_of, plan->n_workers, true),
                   .in_machine = find_kept(costs, plan->machine_of, problem->n_machines, false),
                   .in_rack = find_kept(costs, rack_of, problem->n_machines, false)};
    merit.in_machine = fmax(merit.in_machine, merit.in_worker);
    merit.in_rack = fmax(merit.in_rack, merit.in_machine);
    find_loads(problem, plan, &merit);
    return merit;
}

static double closeness(const Merit *merit)
{
    return (merit->in_worker + merit->in_machine + merit->in_rack) / 3;
}

bool merit_repays(const Merit *one, const Merit *other, const Costs *costs)
{
    bool are_easy = costs->cores > 0 && fmax(one->peak, other->peak) < EASY_PEAK;
    if (!are_easy && one->strain < (1 - LEAST_GAIN) * other->strain)
        return true;
    return closeness(one) > closeness(other) + LEAST_GAIN &&
           (are_easy || one->strain < (1 + LEAST_GAIN) * other->strain);
}
