/* How many lanes each of a machine's elastic executors gets.
 *
 * Each executor is an M/M/k queue, and a topology a network of them, whose mean latency is the number of
 * tuples in all its queues over the rate of its spouts. Lanes are given one at a time, each to the executor
 * with the best claim to it, until none is worth giving or the machine has no more. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Why a lane is given, from the weakest reason up. */
typedef enum {
    NEED_NONE,
    NEED_RECENT,  /* it was needed a moment ago, and nobody else wants it */
    NEED_BURST,   /* it clears a passing queue sooner */
    NEED_LATENCY, /* it shortens the wait by enough */
    NEED_BACKLOG, /* the executor is behind */
    NEED_LOAD,    /* without it the executor falls behind */
} Need;

/* What keeps an executor from a lane that it has a load or a backlog for. */
typedef enum {
    LIMIT_NONE,
    LIMIT_CORES,
    LIMIT_MACHINE_LANES,
    LIMIT_OWN, /* its `most_lanes` */
} Limit;

typedef struct {
    uint32_t lanes;
    uint32_t needed; /* of those, for a better reason than NEED_RECENT */
    Need need;       /* of the last */
    Limit limit;
} Grant;

typedef struct {
    uint32_t first_task; /* these two name the executor */
    uint32_t last_task;
    double load;         /* the lanes that its arrivals keep busy */
    double backlog;      /* the further lanes that would clear its queue soon */
    double service_secs; /* for one tuple on one lane */
    double cpu_share;    /* the part of a core that a busy lane takes: little, if its code waits */
    uint32_t lanes;      /* that it has */
    uint32_t most_lanes; /* that it could use */
    uint32_t recent;     /* the most that it has lately needed */
    bool is_behind;      /* its backlog has lasted, and so is no passing burst */
    Grant grant;         /* the answer */
} Claim;

/* One worker's claims, and the rest of what bears on them. */
typedef struct {
    const char *topology;
    double target_secs;  /* for the topology's mean latency; 0 for none */
    double source_rate;  /* tuples a second from its spouts */
    double other_tuples; /* the occupancy of its bolts that are not elastic */
    double other_cores;  /* all that it uses but for elastic lanes */
    Claim *claims;
    size_t n_claims;
    /* The cores that all of its topology's workers may use, by policy/fairness.h. With 0 they take from what
     * the shares of others leave. */
    double share;
} Petition;

typedef struct {
    double cores;
    uint32_t lanes;
} Budget;

/* Sets every claim's grant, which has at least one lane whatever the budget. Figures must be finite and not
 * negative. */
void grants_decide(Petition *const *petitions, size_t count, Budget budget);

/* All that its worker has a use for, by its claims. */
double grants_cores_wanted(const Petition *petition);
