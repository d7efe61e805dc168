/* What a bolt may drop under overload, as the topology's settings ask. docs/shedding.md has the rules.
 * Sealing a topology settles all of this, or refuses it with the reason. */
#pragma once

#include "base/clock.h"

#include <glib.h>
#include <stdbool.h>

#define SHEDDING_BOUND_KEY "bora.shedding.latency.millis"
#define SHEDDING_WEIGHTS_KEY "bora.shedding.weights"
#define SHEDDING_DROPS_KEY "bora.shedding.drops"

typedef enum {
    DROP_NEVER,
    DROP_RANDOM,
    DROP_BY_VALUE,
    DROP_BY_WINDOW,
} DropKind;

typedef struct {
    DropKind kind;
    double weight;  /* of each tuple that it executes; 0 unless it is an output */
    Nanos patience; /* its part of the bound: the longest that a tuple may wait for it */

    /* A larger number is worth more, unless it `keeps_lowest`. With a `ranking`, an earlier text is. */
    bool keeps_lowest;
    GStrv ranking;

    int64_t window_size; /* in the field's own unit */
    uint32_t most_in_a_row;
} Shedding;

/* As settings spell it. */
const char *drop_kind_name(DropKind kind);

static inline bool shedding_reads_field(const Shedding *shedding)
{
    return shedding->kind >= DROP_BY_VALUE;
}
