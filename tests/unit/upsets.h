/* Changes executors under a running engine, at random. */
#pragma once

#include "base/random.h"
#include "engine/engine.h"

typedef struct {
    unsigned long lanes_added, lanes_recalled, moves_in_a_turn, regroupings;
} UpsetTally;

typedef struct {
    Engine *engine;
    Random *random;
    void (*serve)(void *context, Lane *lane); /* gives a vacant lane a thread */
    void *context;
    UpsetTally *tally;
} Upsetter;

/* Does what a governor or a live rebalance might: moves a shard, adds or retires a lane, or divides a
 * component among other executors. */
void upset(const Upsetter *upsetter);
