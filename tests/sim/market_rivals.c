/* Schedulers that ignore what a move costs and where an executor's home is. Neither moves anything without
 * need, and both choose the fewest shards, by the real policy's own function. */
#include "sim/market.h"

#include <glib.h>
#include <math.h>

/* The paper's bound on an executor's busiest core, over its mean. */
#define MOST_IMBALANCE 1.2

/* An allotter is given no context. */
static Random *dice;

void rival_init(Rival *rival, const Market *market, uint64_t seed)
{
    *rival = (Rival){.random = {seed}};
    for (uint32_t i = 0; i < market->n_executors; i++)
        rival->cores[i][market->executors[i].home] = MARKET_CORES * market->n_machines / market->n_executors;
}

/* ---- Any core will do ---- */

static int64_t count_cores(const Allotment *allotment, const Applicant *applicant)
{
    int64_t count = 0;
    for (uint32_t machine = 0; machine < allotment->n_machines; machine++)
        count += applicant->cores[machine];
    return count;
}

static int64_t count_idle(const Allotment *allotment, uint32_t machine)
{
    int64_t count = allotment->capacities[machine];
    for (uint32_t i = 0; i < allotment->n_applicants; i++)
        count -= allotment->applicants[i].cores[machine];
    return count;
}

/* Frees up to `count` of the machine's cores, from as few executors as it happens on. */
static void free_cores(Allotment *allotment, uint32_t machine, int64_t count, bool only_surplus)
{
    uint32_t first = random_below(dice, allotment->n_applicants);
    for (uint32_t i = 0; count > 0 && i < allotment->n_applicants; i++) {
        Applicant *donor = &allotment->applicants[(first + i) % allotment->n_applicants];
        int64_t given = MIN(count, donor->cores[machine]);
        if (given > 0 && only_surplus)
            given = CLAMP(count_cores(allotment, donor) - donor->wanted, 0, given);
        donor->cores[machine] -= (uint32_t)given;
        count -= given;
    }
}

/* It starts at a random machine, and takes all that it can there. Idle cores go before others' surplus. */
static bool serve(Allotment *allotment, Applicant *taker)
{
    int64_t lacking = taker->wanted - count_cores(allotment, taker);
    uint32_t first = random_below(dice, allotment->n_machines);
    for (uint32_t i = 0; lacking > 0 && i < 2 * allotment->n_machines; i++) {
        uint32_t machine = (first + i) % allotment->n_machines;
        if (i >= allotment->n_machines)
            free_cores(allotment, machine, lacking, true);
        int64_t taken = MIN(lacking, count_idle(allotment, machine));
        taker->cores[machine] += (uint32_t)taken;
        lacking -= taken;
    }
    return lacking <= 0;
}

static bool allot_blindly(Allotment *allotment)
{
    for (uint32_t machine = 0; machine < allotment->n_machines; machine++)
        free_cores(allotment, machine, -count_idle(allotment, machine), false);
    bool is_feasible = true;
    for (uint32_t i = 0; i < allotment->n_applicants; i++)
        is_feasible &= serve(allotment, &allotment->applicants[i]);
    return is_feasible;
}

void rival_decide_blindly(Rival *rival, Market *market)
{
    dice = &rival->random;
    lodging_relieve(market, allot_blindly);
}

/* ---- Whole cores that belong to executors ---- */

/* One core each, and then one at a time to the busiest, until all are as full as a relieved machine. */
static void count_wishes(const Market *market, Applicant *applicants)
{
    double loads[MARKET_EXECUTORS] = {0};
    for (uint32_t i = 0; i < market->n_executors; i++) {
        for (uint32_t n = 0; n < market->executors[i].n_shards; n++)
            loads[i] += market->executors[i].shards[n].load;
        applicants[i].wanted = 1;
    }
    for (uint32_t given = market->n_executors; given < MARKET_CORES * market->n_machines; given++) {
        uint32_t busiest = 0;
        for (uint32_t i = 1; i < market->n_executors; i++)
            if (loads[i] * applicants[busiest].wanted > loads[busiest] * applicants[i].wanted)
                busiest = i;
        if (loads[busiest] <= LODGING_RELIEVED * applicants[busiest].wanted)
            return;
        applicants[busiest].wanted++;
    }
}

/* Moves load from the machine whose cores are busiest to the one whose are idlest, if the bound asks for it.
 */
static bool even_out(Borrower *executor, const uint32_t *cores, uint32_t n_machines)
{
    double loads[MARKET_MOST_MACHINES] = {0};
    double total = 0, n_cores = 0;
    for (uint32_t i = 0; i < executor->n_shards; i++)
        loads[executor->shards[i].machine] += executor->shards[i].load;
    uint32_t from = 0, to = 0;
    double most = 0, least = INFINITY;
    for (uint32_t machine = 0; machine < n_machines; machine++) {
        total += loads[machine];
        n_cores += cores[machine];
        double fullness = cores[machine] > 0   ? loads[machine] / cores[machine]
                          : loads[machine] > 0 ? INFINITY
                                               : NAN;
        if (fullness > most) {
            most = fullness;
            from = machine;
        }
        if (fullness < least) {
            least = fullness;
            to = machine;
        }
    }
    double mean = total / n_cores;
    if (most <= MOST_IMBALANCE * mean)
        return false;
    double load = fmin(loads[from] - mean * cores[from], mean * cores[to] - loads[to]);
    double room = (cores[from] > 0 ? MOST_IMBALANCE * mean * cores[to] : INFINITY) - loads[to];
    return lodging_shift(executor, from, to, load, room) > 0;
}

void rival_decide_naively(Rival *rival, Market *market)
{
    uint32_t capacities[MARKET_MOST_MACHINES];
    Applicant applicants[MARKET_EXECUTORS];
    for (uint32_t machine = 0; machine < market->n_machines; machine++)
        capacities[machine] = MARKET_CORES;
    for (uint32_t i = 0; i < market->n_executors; i++)
        applicants[i] = (Applicant){.cores = rival->cores[i]};
    count_wishes(market, applicants);
    dice = &rival->random;
    allot_blindly(&(Allotment){capacities, market->n_machines, applicants, market->n_executors, INFINITY});
    for (uint32_t i = 0; i < market->n_executors; i++)
        while (even_out(&market->executors[i], rival->cores[i], market->n_machines))
            continue;
}
