/* Which machine each shard of the remote executors runs on. It does no I/O and reads no clock.
 *
 * A machine's supervisor shares its cores among all who are there, so shards leave only a machine that is
 * crowded as a whole. policy/allotment.h then says whose they are and where they go. They come back once
 * their home has had room for a while, and the gap between crowded and roomy keeps a steady load still.
 *
 * Loads are in cores. Figures must be finite and not negative. */
#pragma once

#include "policy/allotment.h"

/* How full, as a part of its cores, a machine is when shards leave it, when they stop, and at most once they
 * have come home. The first two rise in a cluster that is fuller than that all over. */
#define LODGING_CROWDED 0.9
#define LODGING_RELIEVED 0.8
#define LODGING_ROOMY 0.7
/* For how many rounds in a row a home must be roomy. */
#define LODGING_PATIENCE 5

/* A machine. */
typedef struct {
    double cores;          /* 0 if its figures are missing or stale: no shard then leaves it or comes to it */
    double other_load;     /* all but these shards' */
    uint32_t roomy_rounds; /* for the caller to keep from round to round, from 0 */
} Quarters;

/* A shard. */
typedef struct {
    double load;
    double state_bytes;
    uint32_t machine; /* where it is, and afterwards where it is to be */
} Lodger;

/* An executor. */
typedef struct {
    uint32_t home;
    const bool *reach;    /* by machine: whether its shards may go there */
    double bytes_per_sec; /* in and out */
    Lodger *shards;
    uint32_t n_shards;
} Borrower;

typedef struct {
    Quarters *machines;
    uint32_t n_machines;
    Borrower *executors;
    uint32_t n_executors;
} Market;

/* One round: lodging_recall, and then lodging_relieve by allotment_decide. No shard moves twice in it. */
void lodging_decide(Market *market);

/* Moves shards off crowded machines, to where `allot` gives their executors cores. */
void lodging_relieve(Market *market, bool (*allot)(Allotment *allotment));

/* Brings shards home, those of the executors with the most data for each core first. */
void lodging_recall(Market *market);

/* Moves some of the executor's shards from one machine to another, and returns their load. That is never
 * above `most`, and reaches `least` if the shards allow. Where `most` is not in the way, their state is at
 * most twice the least possible. */
double lodging_shift(Borrower *executor, uint32_t from, uint32_t to, double least, double most);

/* Of its shards and all else. */
double lodging_machine_load(const Market *market, uint32_t machine);
