#include "policy/fairness.h"

#include "policy/shares.h"

#include <glib.h>
#include <math.h>

/* Fewer cores than this are not worth holding anybody back for. */
#define NOTABLE_CORES 0.05
/* Measurements are about this far off. */
#define TOLERANCE 0.03
/* Other programs take what pacing frees, too. However busy they are, they push no limit down further than if
 * this part of the machine were left. */
#define LEAST_PART_OF_MACHINE 0.5
/* A worker that wants little must still be able to show that it has come to want more. */
#define HEADROOM 1.25
#define LEAST_LIMIT 0.01
/* Rounds are rare while all is quiet, and the first step after that must be no larger for it. */
#define LONGEST_STEP_SECS 0.25

/* A topology, with the sums of its workers' figures. */
typedef struct {
    GPtrArray *parties;
    Consumption usage;
    double lanes_wanted; /* in cores */
    double share;
    Portion portion;
} Rival;

/* Gathering */

static void rival_clear(void *rival)
{
    g_ptr_array_unref(((Rival *)rival)->parties);
}

static const char *name_of(const Rival *rival)
{
    return ((const Party *)rival->parties->pdata[0])->petition.topology;
}

static void add_party(Rival *rival, Party *party)
{
    g_ptr_array_add(rival->parties, party);
    rival->usage.weight = fmax(rival->usage.weight, party->usage.weight);
    rival->usage.used += party->usage.used;
    rival->usage.wanted += party->usage.wanted;
    rival->usage.memory_bytes += party->usage.memory_bytes;
    rival->usage.is_held |= party->usage.is_held;
    rival->lanes_wanted += fmax(party->usage.wanted, grants_cores_wanted(&party->petition));
    rival->portion.limit = fmax(rival->portion.limit, party->portion.limit);
}

static int by_topology(const void *one, const void *other)
{
    return strcmp((*(Party *const *)one)->petition.topology, (*(Party *const *)other)->petition.topology);
}

/* In the order of their names, so that not even a tie depends on who came first. */
static GArray *gather(Party *const *parties, size_t count)
{
    g_autofree Party **sorted = g_memdup2(parties, count * sizeof(Party *));
    qsort((void *)sorted, count, sizeof(Party *), by_topology);
    GArray *rivals = g_array_new(false, false, sizeof(Rival));
    g_array_set_clear_func(rivals, rival_clear);
    Rival *last = NULL;
    for (size_t i = 0; i < count; i++) {
        if (last == NULL || !g_str_equal(name_of(last), sorted[i]->petition.topology)) {
            g_array_append_vals(rivals, &(Rival){.parties = g_ptr_array_new()}, 1);
            last = &g_array_index(rivals, Rival, rivals->len - 1);
        }
        add_party(last, sorted[i]);
    }
    return rivals;
}

static Stake stake_of(const Rival *rival, double wanted, Means means)
{
    double memory = means.memory_bytes > 0 ? fmin(rival->usage.memory_bytes / means.memory_bytes, 1) : 0;
    return (Stake){rival->usage.weight > 0 ? rival->usage.weight : 1, wanted, memory, 0};
}

/* Dividing */

static void find_dues(Rival *rivals, size_t count, Means means, Stake *stakes)
{
    for (size_t i = 0; i < count; i++)
        stakes[i] = stake_of(&rivals[i], means.cores, means);
    shares_divide(stakes, count, means.cores);
    for (size_t i = 0; i < count; i++) {
        rivals[i].portion.machine = means.cores;
        rivals[i].portion.rivals = (uint32_t)count - 1;
        rivals[i].portion.due = stakes[i].cores;
    }
}

static bool is_short(const Stake *stake)
{
    return stake->cores < stake->wanted * (1 - TOLERANCE);
}

/* An executor that lacks lanes has no threads to show what it wants, so its claims speak for it. */
static void divide_lanes(Rival *rivals, size_t count, Means means, Stake *stakes)
{
    size_t n_at_work = 0;
    for (size_t i = 0; i < count; i++) {
        stakes[i] = stake_of(&rivals[i], rivals[i].lanes_wanted, means);
        n_at_work += stakes[i].wanted >= NOTABLE_CORES;
    }
    shares_divide(stakes, count, means.lane_cores);
    for (size_t i = 0; i < count; i++) {
        rivals[i].portion.is_short = n_at_work > 1 && is_short(&stakes[i]);
        for (unsigned j = 0; j < rivals[i].parties->len; j++)
            ((Party *)rivals[i].parties->pdata[j])->petition.share =
                rivals[i].portion.is_short ? stakes[i].cores : 0;
    }
}

static void divide_time(Rival *rivals, size_t count, Means means, Stake *stakes)
{
    double within_reach = means.idle_cores;
    for (size_t i = 0; i < count; i++) {
        stakes[i] = stake_of(&rivals[i], rivals[i].usage.wanted, means);
        within_reach += rivals[i].usage.used;
    }
    shares_divide(stakes, count, CLAMP(within_reach, LEAST_PART_OF_MACHINE * means.cores, means.cores));
    for (size_t i = 0; i < count; i++)
        rivals[i].share = stakes[i].cores;
}

/* Pacing */

static bool is_at_work(const Rival *rival)
{
    return rival->usage.wanted >= NOTABLE_CORES;
}

/* What it lacks of its share. One that its own limit holds back has nobody else to blame. */
static double grievance(const Rival *rival)
{
    return rival->usage.is_held ? 0 : rival->share - rival->usage.used;
}

static bool is_wronged(const Rival *rival)
{
    return grievance(rival) > fmax(NOTABLE_CORES, TOLERANCE * rival->share);
}

static double next_limit(const Rival *rival, bool is_anyone_wronged, double step)
{
    double limit = rival->portion.limit;
    if (rival->share >= rival->usage.wanted)
        return 0;
    if (limit == 0 && !(is_anyone_wronged && rival->usage.used > rival->share * (1 + TOLERANCE)))
        return 0;
    return fmax(fmax(rival->share, (limit > 0 ? limit : rival->usage.used) - step), LEAST_LIMIT);
}

static void set_limits(Rival *rivals, size_t count, double step)
{
    bool is_anyone_wronged = false;
    size_t n_at_work = 0;
    for (const Rival *rival = rivals; rival < rivals + count; rival++) {
        is_anyone_wronged |= is_wronged(rival);
        n_at_work += is_at_work(rival);
    }
    bool is_anyone_free = false;
    Rival *neediest = NULL;
    for (Rival *rival = rivals; rival < rivals + count; rival++) {
        bool has_rival_at_work = n_at_work > (is_at_work(rival) ? 1U : 0U);
        rival->portion.limit = has_rival_at_work ? next_limit(rival, is_anyone_wronged, step) : 0;
        if (!is_at_work(rival))
            continue;
        is_anyone_free |= rival->portion.limit == 0;
        if (neediest == NULL || grievance(rival) > grievance(neediest) ||
            (grievance(rival) == grievance(neediest) && rival->share > neediest->share))
            neediest = rival;
    }
    if (!is_anyone_free && neediest != NULL)
        neediest->portion.limit = 0;
}

/* Its workers get equal parts of its limit, and lend each other what they do not want. */
static void tell_parties(const Rival *rival)
{
    Party *const *parties = (Party *const *)rival->parties->pdata;
    size_t count = rival->parties->len;
    double limit = rival->portion.limit;
    g_autofree Stake *stakes = g_new(Stake, count);
    for (size_t i = 0; i < count; i++)
        stakes[i] = (Stake){.weight = 1, .wanted = parties[i]->usage.wanted};
    shares_divide(stakes, count, limit);
    double spare = fmax(limit - rival->usage.wanted, 0) / (double)count;
    for (size_t i = 0; i < count; i++) {
        double part = stakes[i].cores * (is_short(&stakes[i]) ? 1 : HEADROOM) + spare;
        parties[i]->portion = rival->portion;
        parties[i]->portion.own_limit = limit > 0 ? CLAMP(part, LEAST_LIMIT, limit) : 0;
    }
}

void fairness_decide(Party *const *parties, size_t count, Means means, double secs)
{
    if (count == 0)
        return;
    g_autoptr(GArray) list = gather(parties, count);
    Rival *rivals = &g_array_index(list, Rival, 0);
    g_autofree Stake *stakes = g_new(Stake, list->len);
    find_dues(rivals, list->len, means, stakes);
    divide_lanes(rivals, list->len, means, stakes);
    divide_time(rivals, list->len, means, stakes);
    set_limits(rivals, list->len, FAIRNESS_RECLAIMED_PART * means.cores * fmin(secs, LONGEST_STEP_SECS));
    for (unsigned i = 0; i < list->len; i++)
        tell_parties(&rivals[i]);
}
