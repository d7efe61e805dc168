#include "policy/shares.h"

#include <math.h>

#define HALVINGS 50

typedef struct {
    const Stake *stakes;
    size_t count;
    double cores;
    double total_weight;
} Division;

/* What it has once nobody who wants more has a dominant share below `level` times its weight. */
static double cores_at(const Division *division, const Stake *stake, double level)
{
    double part = level * stake->weight >= stake->memory ? level * stake->weight : 0;
    double least = SHARES_LEAST_PART * stake->weight / division->total_weight;
    return fmin(stake->wanted, fmax(part, least) * division->cores);
}

static double total_at(const Division *division, double level)
{
    double total = 0;
    for (size_t i = 0; i < division->count; i++)
        total += cores_at(division, &division->stakes[i], level);
    return total;
}

void shares_divide(Stake *stakes, size_t count, double cores)
{
    Division division = {stakes, count, cores, 0};
    double low = 0, high = 0, wanted = 0;
    for (Stake *stake = stakes; stake < stakes + count; stake++) {
        division.total_weight += stake->weight;
        high = fmax(high, 2 / stake->weight);
        wanted += stake->cores = stake->wanted;
    }
    if (wanted <= cores)
        return;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *(total_at(&division, middle) <= cores ? &low : &high) = middle;
    }
    /* The total leaps where the level reaches somebody's memory. Those who leap there divide what is left. */
    double given = total_at(&division, low);
    double leap = total_at(&division, high) - given;
    double part = leap > 0 ? (cores - given) / leap : 0;
    for (Stake *stake = stakes; stake < stakes + count; stake++) {
        double sure = cores_at(&division, stake, low);
        stake->cores = sure + part * (cores_at(&division, stake, high) - sure);
    }
}
