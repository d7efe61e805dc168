#include "policy/allotment.h"

#include <glib.h>
#include <math.h>

typedef struct {
    Applicant *applicant;
    uint32_t *cores; /* by machine, in this attempt */
    uint32_t total;
    double intensity;
} Account;

/* What would come of one threshold. */
typedef struct {
    const Allotment *allotment;
    Account *accounts; /* by falling intensity */
    int64_t *idle;     /* by machine; below 0 where more is held than there is */
    uint32_t surplus;  /* of all executors */
} Attempt;

typedef struct {
    uint32_t machine;
    Account *donor; /* NULL for an idle core */
    double cost;    /* infinite if there is no offer */
} Offer;

double allotment_gain_cost(double state_bytes, uint32_t here, uint32_t total)
{
    return total == 0 ? 0 : state_bytes * (total - here) / (total * (total + 1.0));
}

double allotment_loss_cost(double state_bytes, uint32_t here, uint32_t total)
{
    return total <= 1 ? 0 : state_bytes * (total - here) / (total * (total - 1.0));
}

static double gain_cost(const Account *account, uint32_t machine)
{
    return allotment_gain_cost(account->applicant->state_bytes, account->cores[machine], account->total);
}

static double loss_cost(const Account *account, uint32_t machine)
{
    return allotment_loss_cost(account->applicant->state_bytes, account->cores[machine], account->total);
}

static bool is_heavy(const Attempt *attempt, const Account *account)
{
    return account->intensity >= attempt->allotment->threshold;
}

static uint32_t surplus_of(const Account *account)
{
    return account->total - MIN(account->total, account->applicant->wanted);
}

static void release(Attempt *attempt, Account *account, uint32_t machine, uint32_t count)
{
    attempt->surplus -= MIN(count, surplus_of(account));
    account->cores[machine] -= count;
    account->total -= count;
    attempt->idle[machine] += count;
}

/* ---- Donors ---- */

static Offer cheapest_on(const Attempt *attempt, uint32_t machine)
{
    Offer best = {machine, NULL, attempt->idle[machine] > 0 ? 0 : INFINITY};
    for (uint32_t i = 0; best.cost > 0 && attempt->surplus > 0 && i < attempt->allotment->n_applicants; i++) {
        Account *donor = &attempt->accounts[i];
        if (donor->cores[machine] > 0 && surplus_of(donor) > 0 && loss_cost(donor, machine) < best.cost)
            best = (Offer){machine, donor, loss_cost(donor, machine)};
    }
    return best;
}

/* Among equals its home comes first, and then the emptiest machine, which it is least likely to outgrow. */
static bool is_better(const Attempt *attempt, const Account *taker, const Offer *one, const Offer *other)
{
    uint32_t home = taker->applicant->home;
    if (one->cost != other->cost)
        return one->cost < other->cost;
    if (one->machine == home || other->machine == home)
        return one->machine == home;
    return attempt->idle[one->machine] > attempt->idle[other->machine];
}

static Offer cheapest_for(const Attempt *attempt, const Account *taker)
{
    const Applicant *applicant = taker->applicant;
    Offer best = {.cost = INFINITY};
    for (uint32_t machine = 0; machine < attempt->allotment->n_machines; machine++) {
        if (!applicant->reach[machine] || (is_heavy(attempt, taker) && machine != applicant->home))
            continue;
        Offer offer = cheapest_on(attempt, machine);
        offer.cost += gain_cost(taker, machine);
        if (is_better(attempt, taker, &offer, &best))
            best = offer;
    }
    return best;
}

/* ---- Machines that have fewer cores than are held ---- */

/* Who should give way on the machine: the one whose core is the cheapest to replace, and the lightest among
 * equals. NULL if only heavy executors are there, and at home. */
static Account *choose_evictee(const Attempt *attempt, uint32_t machine)
{
    Account *best = NULL;
    double least = INFINITY;
    for (uint32_t i = 0; i < attempt->allotment->n_applicants; i++) {
        Account *account = &attempt->accounts[i];
        if (account->cores[machine] == 0 ||
            (is_heavy(attempt, account) && account->applicant->home == machine))
            continue;
        double cost = loss_cost(account, machine) + cheapest_for(attempt, account).cost;
        if (cost <= least) {
            best = account;
            least = cost;
        }
    }
    return best;
}

static bool fit_machine(Attempt *attempt, uint32_t machine)
{
    while (attempt->idle[machine] < 0) {
        Account *donor = cheapest_on(attempt, machine).donor;
        Account *evictee = donor != NULL ? donor : choose_evictee(attempt, machine);
        if (evictee == NULL)
            return false;
        release(attempt, evictee, machine,
                donor != NULL ? 1 : MIN(evictee->cores[machine], -attempt->idle[machine]));
    }
    return true;
}

/* ---- Attempts ---- */

static bool serve(Attempt *attempt, Account *taker)
{
    while (taker->total < taker->applicant->wanted) {
        Offer offer = cheapest_for(attempt, taker);
        if (isinf(offer.cost))
            return false;
        if (offer.donor != NULL)
            release(attempt, offer.donor, offer.machine, 1);
        attempt->idle[offer.machine]--;
        taker->cores[offer.machine]++;
        taker->total++;
    }
    return true;
}

static void start_afresh(Attempt *attempt)
{
    const Allotment *allotment = attempt->allotment;
    attempt->surplus = 0;
    for (uint32_t machine = 0; machine < allotment->n_machines; machine++)
        attempt->idle[machine] = allotment->capacities[machine];
    for (uint32_t i = 0; i < allotment->n_applicants; i++) {
        Account *account = &attempt->accounts[i];
        account->total = 0;
        for (uint32_t machine = 0; machine < allotment->n_machines; machine++) {
            account->cores[machine] = account->applicant->cores[machine];
            account->total += account->cores[machine];
            attempt->idle[machine] -= account->cores[machine];
        }
        attempt->surplus += surplus_of(account);
    }
}

static bool serve_all(Attempt *attempt)
{
    bool is_feasible = true;
    start_afresh(attempt);
    for (uint32_t machine = 0; machine < attempt->allotment->n_machines; machine++)
        is_feasible &= fit_machine(attempt, machine);
    for (uint32_t i = 0; i < attempt->allotment->n_applicants; i++)
        is_feasible &= serve(attempt, &attempt->accounts[i]);
    return is_feasible;
}

static int compare_intensities(const void *left, const void *right)
{
    const Account *one = left;
    const Account *other = right;
    if (one->intensity != other->intensity)
        return one->intensity > other->intensity ? -1 : 1;
    return one->applicant < other->applicant ? -1 : 1;
}

bool allotment_decide(Allotment *allotment)
{
    if (allotment->n_applicants == 0)
        return true;
    size_t n_machines = allotment->n_machines;
    g_autofree uint32_t *cores = g_new0(uint32_t, allotment->n_applicants *n_machines);
    g_autofree int64_t *idle = g_new0(int64_t, n_machines);
    g_autofree Account *accounts = g_new0(Account, allotment->n_applicants);
    for (uint32_t i = 0; i < allotment->n_applicants; i++) {
        Applicant *applicant = &allotment->applicants[i];
        accounts[i] = (Account){applicant, &cores[i * n_machines],
                                .intensity = applicant->bytes_per_sec / MAX(applicant->wanted, 1)};
    }
    qsort(accounts, allotment->n_applicants, sizeof *accounts, compare_intensities);

    Attempt attempt = {allotment, accounts, idle, 0};
    bool is_feasible = serve_all(&attempt);
    while (!is_feasible && is_heavy(&attempt, &accounts[0])) {
        allotment->threshold *= 2;
        is_feasible = serve_all(&attempt);
    }
    for (uint32_t i = 0; i < allotment->n_applicants; i++)
        memcpy(accounts[i].applicant->cores, accounts[i].cores, n_machines * sizeof *cores);
    return is_feasible;
}
