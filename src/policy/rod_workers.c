#include "policy/rod_workers.h"

#define NEGLIGIBLE 1e-12

/* One part's executors on the machine in hand. */
typedef struct {
    unsigned next; /* the place in `executors` of the first that has no worker */
    unsigned n_left;
    unsigned n_taken; /* by the worker in hand */
    double gain;      /* the traffic that one more would keep in that worker */
} Stock;

typedef struct {
    const Costs *costs;
    RodPlan *plan;
    unsigned *part_of; /* by executor */
    Stock *stocks;     /* by part */
    const GArray *executors;
    GArray *parts; /* those that have any */
    unsigned n_formed;
} Former;

static void find_gain(const Former *former, unsigned index)
{
    const PartCosts *part = &former->costs->parts[index];
    Stock *stock = &former->stocks[index];
    stock->gain = 0;
    for (unsigned i = 0; i < part->conduits->len && stock->n_left > 0; i++) {
        const Conduit *conduit = &g_array_index(part->conduits, Conduit, i);
        double other = (double)former->stocks[conduit->neighbour].n_taken /
                       former->costs->parts[conduit->neighbour].count;
        stock->gain +=
            conduit->share * (conduit_kept(conduit->shuffles, (stock->n_taken + 1.0) / part->count, other) -
                              conduit_kept(conduit->shuffles, (double)stock->n_taken / part->count, other));
    }
}

/* Among equals, the part of which the worker has the smallest fraction, so that a worker is a slice of a
 * graph. */
static bool is_better(const Stock *one, const Stock *other)
{
    if (ABS(one->gain - other->gain) > NEGLIGIBLE)
        return one->gain > other->gain;
    return one->n_taken * other->n_left < other->n_taken * one->n_left;
}

static void take_best(Former *former)
{
    Stock *best = NULL;
    for (unsigned i = 0; i < former->parts->len; i++) {
        Stock *stock = &former->stocks[g_array_index(former->parts, unsigned, i)];
        if (stock->n_left > 0 && (best == NULL || is_better(stock, best)))
            best = stock;
    }
    g_assert(best != NULL);
    former->plan->worker_of[g_array_index(former->executors, unsigned, best->next++)] = former->n_formed;
    best->n_left--;
    best->n_taken++;
    unsigned index = (unsigned)(best - former->stocks);
    const GArray *conduits = former->costs->parts[index].conduits;
    find_gain(former, index);
    for (unsigned i = 0; i < conduits->len; i++)
        find_gain(former, g_array_index(conduits, Conduit, i).neighbour);
}

static void divide(Former *former, const GArray *executors, unsigned n_workers)
{
    former->executors = executors;
    g_array_set_size(former->parts, 0);
    for (unsigned i = 0; i < executors->len; i++) {
        unsigned index = former->part_of[g_array_index(executors, unsigned, i)];
        if (former->stocks[index].n_left++ == 0) {
            former->stocks[index].next = i;
            g_array_append_val(former->parts, index);
        }
    }
    for (unsigned worker = 0; worker < n_workers; worker++, former->n_formed++) {
        for (unsigned n = worker; n < executors->len; n += n_workers)
            take_best(former);
        for (unsigned i = 0; i < former->parts->len; i++) {
            Stock *stock = &former->stocks[g_array_index(former->parts, unsigned, i)];
            *stock = (Stock){.next = stock->next, .n_left = stock->n_left};
        }
    }
}

/* Each further worker goes where workers would otherwise be the largest. */
static unsigned *count_workers(const RodProblem *problem, GArray *const *executors)
{
    unsigned *counts = g_new0(unsigned, problem->n_machines);
    unsigned n_given = 0;
    for (unsigned m = 0; m < problem->n_machines; m++) {
        counts[m] = MAX(problem->machines[m].n_kept, MIN(executors[m]->len, 1));
        n_given += counts[m];
    }
    for (; n_given < problem->n_workers; n_given++) {
        unsigned best = 0;
        double largest = 0;
        for (unsigned m = 0; m < problem->n_machines; m++) {
            if (counts[m] < MIN(executors[m]->len, problem->machines[m].n_slots) &&
                (double)executors[m]->len / counts[m] > largest) {
                largest = (double)executors[m]->len / counts[m];
                best = m;
            }
        }
        g_assert(largest > 0);
        counts[best]++;
    }
    return counts;
}

void rod_form_workers(const RodProblem *problem, RodPlan *plan)
{
    const Costs *costs = problem->costs;
    g_autoptr(GPtrArray) executors = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (unsigned m = 0; m < problem->n_machines; m++)
        g_ptr_array_add(executors, g_array_new(false, false, sizeof(unsigned)));
    g_autofree unsigned *part_of = g_new0(unsigned, costs->n_executors);
    for (unsigned i = 0, executor = 0; i < costs->n_parts; i++) {
        for (; executor < costs->parts[i].first + costs->parts[i].count; executor++) {
            part_of[executor] = i;
            g_array_append_val(executors->pdata[plan->machine_of[executor]], executor);
        }
    }
    g_autofree unsigned *counts = count_workers(problem, (GArray *const *)executors->pdata);
    g_autofree Stock *stocks = g_new0(Stock, costs->n_parts);
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(unsigned));
    Former former = {.costs = costs, .plan = plan, .part_of = part_of, .stocks = stocks, .parts = parts};
    for (unsigned m = 0; m < problem->n_machines; m++)
        divide(&former, executors->pdata[m], counts[m]);
}
