/* Divides cores by weighted dominant-resource fairness.
 *
 * A holder's dominant share is the larger of its parts of the machine's cores and memory. Cores go, in
 * slivers, to whoever still wants some and has the least dominant share for its weight. Memory cannot be
 * taken back, so it only counts against its holder, who keeps SHARES_LEAST_PART of what its weight alone
 * would bring. */
#pragma once

#include <stddef.h>

#define SHARES_LEAST_PART 0.25

typedef struct {
    double weight; /* above 0 */
    double wanted; /* cores */
    double memory; /* its part of the machine's, from 0 to 1 */
    double cores;  /* the answer */
} Stake;

/* The order of the stakes makes no difference. Figures must be finite and not negative. */
void shares_divide(Stake *stakes, size_t count, double cores);
