/* Logical time in a topology, as its settings ask: which spouts have epochs, and which bolts form loops.
 * docs/time.md has the rules. Sealing a topology settles all of this, or refuses it with the reason. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LOOPS_INPUTS_KEY "bora.time.inputs"
#define LOOPS_KEY "bora.time.loops"
#define LOOPS_MOST_NESTED 4

typedef enum {
    EPOCHS_NONE,
    EPOCHS_BY_CODE,
    EPOCHS_BY_CLOCK,
} Epochs;

typedef struct {
    Epochs epochs;                     /* of a spout */
    int64_t epoch_ms;                  /* by the clock */
    uint32_t depth;                    /* how many loops a bolt is in */
    uint32_t loops[LOOPS_MOST_NESTED]; /* their numbers, the outermost first */
} Clocking;

/* What a stream does to a time on its way to one subscriber. The counters of the loops that it leaves are
 * dropped, and those of the loops that it enters start at 0. */
typedef struct {
    uint32_t n_kept;  /* counters */
    bool is_feedback; /* it adds 1 to the last of those */
} Crossing;
