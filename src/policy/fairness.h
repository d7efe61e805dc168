/* Which of a machine's topologies are paced, and to how many cores.
 *
 * policy/shares.h divides what the topologies can get among them, by what each wants. So what one leaves
 * unused is lent to the others. A topology is paced only once it takes more than its share while another goes
 * short, and is then brought down gradually. One of those that are at work is always left free, to take up
 * whatever the others leave. */
#pragma once

#include "policy/grants.h"
#include "policy/portion.h"

/* Of the machine's cores, how many can be taken back from a topology in a second. */
#define FAIRNESS_RECLAIMED_PART 0.5

/* A worker. */
typedef struct {
    Petition petition;
    Consumption usage;
    Portion portion; /* the last answer, which is all the state there is; zeroed for a newcomer */
} Party;

typedef struct {
    double cores;
    double idle_cores; /* that nobody has lately used, be it a topology or any other program */
    double lane_cores; /* those of the Budget */
    double memory_bytes;
} Means;

/* Sets each party's portion, and its petition's share. `secs` have passed since the last call. The order of
 * the parties makes no difference. */
void fairness_decide(Party *const *parties, size_t count, Means means, double secs);
