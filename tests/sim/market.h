/* Elasticutor's micro-benchmark on simulated machines, under the real policy/lodging.h or a rival to it.
 * docs/elasticity.md gives the model. */
#pragma once

#include "base/random.h"
#include "policy/lodging.h"

#define MARKET_MOST_MACHINES 32
#define MARKET_CORES 8 /* of each */
#define MARKET_EXECUTORS 32

typedef enum {
    BROKER_BORA,
    BROKER_BLIND, /* the same, but it takes any core, and calls no shard home */
    BROKER_NAIVE, /* as blind, with whole cores that belong to executors, and shards spread evenly over them
                   */
    BROKER_NONE,  /* every shard stays at home */
    N_BROKERS,
} Broker;

typedef struct {
    Broker broker;
    uint32_t n_machines;
    uint32_t n_keys;
    uint32_t reshuffles_per_minute;
    uint32_t minutes; /* that are measured, after one that is not */
    uint64_t seed;    /* the same one gives every broker the same keys */
} Trial;

/* Each for one second. */
typedef struct {
    double tuples;
    double ceiling_tuples; /* that perfect balance would serve, given that a shard can use one core */
    double moved_bytes;
    double remote_bytes; /* of tuples that were served away from their executor's home */
} Outcome;

Outcome market_simulate(const Trial *trial);

/* ---- market_rivals.c: a round of each ---- */

typedef struct {
    Random random;
    uint32_t cores[MARKET_EXECUTORS][MARKET_MOST_MACHINES]; /* the naive one's */
} Rival;

/* Each executor starts with an equal part of its home. */
void rival_init(Rival *rival, const Market *market, uint64_t seed);
void rival_decide_blindly(Rival *rival, Market *market);
void rival_decide_naively(Rival *rival, Market *market);
