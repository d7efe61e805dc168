#include "policy/rod_machines.h"

#define RACK_PENALTY 0.3 /* the part of its cores that is worth giving up so that no tuple leaves a rack */
#define ANY_RACK UINT_MAX
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_machines(const void *one, const void *other)
{
    const RodMachine *a = *(const RodMachine *const *)one;
    const RodMachine *b = *(const RodMachine *const *)other;
    if ((a->n_kept > 0) != (b->n_kept > 0))
        return COMPARE(b->n_kept, a->n_kept);
    if (a->cores != b->cores)
        return COMPARE(b->cores, a->cores);
    return a->is_home != b->is_home ? COMPARE(b->is_home, a->is_home) : COMPARE(b->n_slots, a->n_slots);
}

/* The best of one rack, and then the best of the others. */
static bool *choose_from(const RodProblem *problem, const GPtrArray *ranked, unsigned rack)
{
    bool *chosen = g_new0(bool, problem->n_machines);
    unsigned n_chosen = 0;
    for (int is_inside = 1; is_inside >= 0; is_inside--) {
        for (unsigned i = 0; i < ranked->len && n_chosen < problem->n_workers; i++) {
            const RodMachine *machine = ranked->pdata[i];
            if ((machine->rack == rack) == is_inside) {
                chosen[machine - problem->machines] = true;
                n_chosen++;
            }
        }
    }
    return chosen;
}

static double worth(const RodProblem *problem, const bool *chosen)
{
    g_autofree double *of_rack = g_new0(double, problem->n_machines);
    double cores = 0;
    for (unsigned m = 0; m < problem->n_machines; m++) {
        of_rack[problem->machines[m].rack] += chosen[m] ? problem->machines[m].cores : 0;
        cores += chosen[m] ? problem->machines[m].cores : 0;
    }
    /* No cores are given up that the usual load needs. */
    if (cores < 2 * problem->costs->cores)
        return cores * (1 - RACK_PENALTY);
    double crossing = 1;
    for (unsigned rack = 0; rack < problem->n_machines; rack++)
        crossing -= of_rack[rack] * of_rack[rack] / (cores * cores);
    return cores * (1 - RACK_PENALTY * crossing);
}

bool *rod_choose_machines(const RodProblem *problem)
{
    g_autoptr(GPtrArray) ranked = g_ptr_array_new();
    for (unsigned m = 0; m < problem->n_machines; m++)
        if (problem->machines[m].n_slots > 0)
            g_ptr_array_add(ranked, (RodMachine *)&problem->machines[m]);
    g_ptr_array_sort(ranked, compare_machines);
    bool *best = choose_from(problem, ranked, ANY_RACK);
    if (problem->has_standbys || ranked->len <= problem->n_workers)
        return best;

    double most = worth(problem, best);
    g_autofree bool *is_tried = g_new0(bool, problem->n_machines);
    for (unsigned i = 0; i < ranked->len; i++) {
        unsigned rack = ((const RodMachine *)ranked->pdata[i])->rack;
        if (is_tried[rack])
            continue;
        is_tried[rack] = true;
        g_autofree bool *chosen = choose_from(problem, ranked, rack);
        double value = worth(problem, chosen);
        if (value > most) {
            most = value;
            g_free(best);
            best = g_steal_pointer(&chosen);
        }
    }
    return best;
}
